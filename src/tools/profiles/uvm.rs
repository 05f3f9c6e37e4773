//! The reports of the UVM library, in any simulator.

use super::{EMPTY, Message, Profile};

pub const PROFILE: Profile = Profile { messages: &[(Message::Failure, r"^(?:# )?UVM_(?:ERROR|FATAL)\b")], ..EMPTY };

//! Finds, through `/proc`, all the processes that one command started.
//!
//! A process group is not enough: `timeout` and job control start groups of their own.

use std::sync::Mutex;
use std::time::Duration;

use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::{Pid, SysconfVar, getsid, sysconf};

use crate::pool::lock;

/// Dropping a session kills every process in it.
pub struct Session {
    leader: Option<Pid>,
    /// The members went on to start these sessions, which count as part of this one.
    child_sessions: Mutex<Vec<Pid>>,
}

pub struct Member {
    pub id: Pid,
    pub name: String,
    pub state: char,
    /// The time is in clock ticks, and includes the children that the process has waited for.
    pub processor_time: u64,
    /// This many bytes are resident.
    pub memory: u64,
}

/// Returns `None` on a system without `/proc`.
pub fn process_ids() -> Option<impl Iterator<Item = Pid>> {
    let entries = std::fs::read_dir("/proc").ok()?.flatten();
    Some(entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).map(Pid::from_raw))
}

impl Session {
    pub fn led_by(leader: Option<u32>) -> Self {
        Self { leader: leader.map(|id| Pid::from_raw(id as i32)), child_sessions: Mutex::default() }
    }

    /// Returns the living members, or `None` on a system without `/proc`.
    pub fn members(&self) -> Option<Vec<Member>> {
        let mut child_sessions = lock(&self.child_sessions);
        let is_ours =
            |session: Pid, child_sessions: &[Pid]| Some(session) == self.leader || child_sessions.contains(&session);
        let mut members = Vec::new();
        for id in process_ids()? {
            if getsid(Some(id)).is_ok_and(|session| is_ours(session, &child_sessions)) {
                match Member::read(id) {
                    // An orphan that we have adopted is ours to wait for. The leader is waited for elsewhere.
                    Some(Member { state: 'Z', .. }) if Some(id) != self.leader => {
                        _ = waitpid(id, Some(WaitPidFlag::WNOHANG))
                    }
                    member => members.extend(member.filter(|member| member.state != 'Z')),
                }
                let children = std::fs::read_to_string(format!("/proc/{id}/task/{id}/children")).unwrap_or_default();
                for child in children.split_whitespace().filter_map(|child| child.parse().ok()).map(Pid::from_raw) {
                    if getsid(Some(child)) == Ok(child) && !is_ours(child, &child_sessions) {
                        child_sessions.push(child);
                    }
                }
            }
        }
        Some(members)
    }

    /// Returns whether there was anyone to signal.
    pub fn signal(&self, signal: Signal) -> bool {
        let members = self.members().unwrap_or_default();
        // The group or a member may have ended already.
        self.leader.into_iter().for_each(|group| _ = killpg(group, signal));
        members.iter().for_each(|member| _ = kill(member.id, signal));
        !members.is_empty()
    }

    pub async fn wait_until_empty(&self) {
        while self.members().is_some_and(|members| !members.is_empty()) {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // A member can fork between the listing and the signal, and one stuck in the kernel cannot be waited for.
        for _ in 0..200 {
            if !self.signal(Signal::SIGKILL) {
                break;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}

impl Member {
    fn read(id: Pid) -> Option<Self> {
        let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        let (head, fields) = stat.rsplit_once(") ")?;
        let processor_time = fields.split(' ').skip(11).take(4).filter_map(|ticks| ticks.parse::<u64>().ok()).sum();
        let page = sysconf(SysconfVar::PAGE_SIZE).ok().flatten().unwrap_or(4096) as u64;
        let memory = page * fields.split(' ').nth(21)?.parse::<u64>().ok()?;
        let name = head.split_once('(')?.1.to_owned();
        Some(Self { id, memory, name, state: fields.chars().next()?, processor_time })
    }
}

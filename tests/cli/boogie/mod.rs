//! `bitmoth boogie` and the Boogie tab, with the real Boogie.

mod assertions;
mod corpus;
mod faults;
mod folders;
mod mutating;
mod tab;
mod verifying;

use serde_json::Value;

use crate::support::{Project, Ran};

const SMALL: &str = "\
const c: int;
axiom c > 0;
procedure P(x: int) returns (r: int)
  requires x > 0;
  requires x < 9;
  ensures r > x;
{
  if (x > 5) { r := x + c; } else { r := 9; }
}
";

fn with_program(text: &str) -> Project {
    let project = Project::empty();
    project.write("p.bpl", text);
    project
}

fn with_example() -> Project {
    Project::copy_of("assets/boogie")
}

impl Project {
    /// Runs `bitmoth boogie` with `arguments`, as a shell reads them.
    fn boogie(&self, arguments: &str) -> Ran {
        self.shell(&format!("bitmoth boogie {arguments}"))
    }

    #[track_caller]
    fn verify(&self, arguments: &str, status: i32) -> Value {
        serde_json::from_str(&self.boogie(&format!("--verify --format json {arguments}")).exits(status).out).unwrap()
    }

    fn script(&self, name: &str, body: &str) {
        self.write(name, &format!("#!/bin/bash\n{body}\n"));
        self.shell(&format!("chmod +x {name}")).exits(0);
    }

    fn has_boogie_3(&self) -> bool {
        !self.shell("boogie /version").says("Boogie program verifier version").out.contains("version 2.")
    }
}

fn all<'v>(list: &'v Value, field: &str) -> Vec<&'v Value> {
    list.as_array().unwrap().iter().map(|item| &item[field]).collect()
}

/// A `--boogie` command that notes its arguments in `calls`.
fn spy(project: &Project) -> impl Fn() -> Vec<String> {
    project.script("spy", "case \"$*\" in *.bpl*) echo \"$*\" >> calls;; esac; exec boogie \"$@\"");
    project.write("calls", "");
    || project.read("calls").lines().map(str::to_owned).collect()
}

/// The proof of this program's assertion holds only while the two axioms keep their order.
const LUCKY: &str = "\
function Price(day: int): int;
function Bid(price: int): int;
axiom (forall price, amount: int :: amount <= price ==> amount <= Bid(price));
axiom (forall day: int :: {Price(day)} Price(day) < Price(day + 1));
procedure Outbid(today: int, limit: int) returns (bid: int)
  requires today >= 0;
{
  bid := Bid(Price(today + 1));
  assert bid > Price(today);
}
";

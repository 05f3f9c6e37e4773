//! Runs the real binary on small projects, with the real tools.

#![expect(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod agent;
mod audit;
mod baseline;
mod boogie;
mod cases;
mod cheats;
mod cocotb;
mod commands;
mod diagnose;
mod faults;
mod firefly;
mod formal;
mod forms;
mod gates;
mod installing;
mod layers;
mod limits;
mod mock;
mod model;
mod once;
mod operator_sets;
mod patterns;
mod play;
mod prep;
mod proofs;
mod recipes;
mod regression;
mod reports;
mod resume;
mod reward;
mod sandbox;
mod serve;
mod shards;
mod slurm;
mod stored;
mod suggest;
mod support;
mod task_sets;
mod tasks;
mod terminal;
mod verdicts;
mod waivers;
mod watching;
mod workbench;

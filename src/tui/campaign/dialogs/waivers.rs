//! Waiving one survivor, its group, or all that a rule covers, and undoing that.

use super::Dialog;
use crate::campaign::{Filter, MutantStatus};
use crate::engine::Command;
use crate::mutant::{MutantId, Verdict};
use crate::tools::text::counted;
use crate::tui::campaign::State;
use crate::tui::tab::Tab;

/// What one answer waives.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Waived {
    Survivors(Vec<MutantId>),
    Rule(Filter),
}

impl State {
    fn has_survived(&mut self, entry: &MutantStatus) -> bool {
        let verdict = entry.last_verdict();
        if verdict != Verdict::Survived {
            self.ui.error(format!("its verdict is `{verdict}`, and only a survivor can be waived"));
        }
        verdict == Verdict::Survived
    }

    pub fn waive(&mut self, entry: &MutantStatus) {
        if self.has_survived(entry) {
            let earlier = entry.waiver.as_ref().map_or("", |waiver| &waiver.decision.reason);
            self.ask(Dialog::Reason(Waived::Survivors(vec![entry.mutant.id])), earlier);
        }
    }

    /// Offers to waive the group of `entry`, or to write a rule that covers it.
    pub fn waive_many(&mut self, entry: &MutantStatus) {
        let Some(loaded) = self.loaded.clone().filter(|_| self.has_survived(entry)) else { return };
        let (status, mutant, mut choices) = (&self.table.status, &entry.mutant, Vec::new());
        if let Some(group) =
            status.groups().iter().find(|group| group.entries.iter().any(|other| other.mutant.id == mutant.id))
        {
            let ids = group.entries.iter().map(|other| other.mutant.id).collect();
            choices.push((format!("its group of {}: {}", group.entries.len(), group.cause), Waived::Survivors(ids)));
        }
        let (modules, types) =
            (Vec::from_iter(mutant.module.as_deref().map(str::to_owned)), vec![mutant.kind.to_string()]);
        let filters = [
            Filter { modules: modules.clone(), types: types.clone(), ..Filter::default() },
            Filter { modules, ..Filter::default() },
            Filter { files: vec![globset::escape(mutant.source.path())], ..Filter::default() },
            Filter { types, ..Filter::default() },
        ];
        for filter in filters.into_iter().skip(if mutant.module.is_some() { 0 } else { 2 }) {
            let Ok(covers) = status.coverage(Some(&loaded.project.config), &filter) else { continue };
            choices.push((format!("a rule {}: {covers}", filter.flags().join(" ")), Waived::Rule(filter)));
        }
        let (items, choices) = choices.into_iter().unzip();
        self.ui.menu_with_text("What needs no test?", "A rule covers later mutants too, and is never outgrown.", items);
        self.dialog = Some(Dialog::Waive(choices));
    }

    pub fn send_waiver(&mut self, waived: Waived, reason: &str) {
        let (reason, what) = (
            reason.to_owned(),
            match &waived {
                Waived::Survivors(ids) if ids.len() == 1 => "waived".to_owned(),
                Waived::Survivors(ids) => format!("waived {}", counted(ids.len(), "survivor")),
                Waived::Rule(_) => "the rule is written".to_owned(),
            },
        );
        self.send(match waived.clone() {
            Waived::Survivors(ids) => Command::Waive {
                entries: ids.into_iter().filter_map(|id| self.table.entry(id)).cloned().collect(),
                reason,
            },
            Waived::Rule(filter) => Command::AddRule { filter, reason },
        });
        self.waived.push(waived);
        self.ui.info(format!("{what}; u undoes it"));
    }

    /// Undoes what was last waived in this tab, unless the selected mutant is waived in some other way.
    pub fn unwaive(&mut self) {
        let own = self.selected().and_then(|entry| match (&entry.waiver, &entry.rule) {
            (Some(waiver), _) => Some(Waived::Survivors(vec![waiver.id])),
            (None, Some(rule)) if entry.last_verdict() == Verdict::Survived => {
                Some(Waived::Rule(Filter::of_rule(rule)))
            }
            _ => None,
        });
        let is_covered_by = |last: &&Waived| match (last, &own) {
            (Waived::Survivors(all), Some(Waived::Survivors(one))) => all.contains(&one[0]),
            (_, own) => own.is_none(),
        };
        let Some(waived) = self.waived.last().filter(is_covered_by).cloned().or(own) else {
            return self.ui.info("there is no waiver to undo");
        };
        self.waived.retain(|other| *other != waived);
        match waived {
            Waived::Survivors(ids) => {
                let shown = self.list.selected().filter(|id| ids.contains(id)).or(ids.first().copied());
                shown.and_then(|id| self.table.position(id)).into_iter().for_each(|position| self.select(position));
                self.ui.info(if ids.len() == 1 {
                    "the waiver is undone".to_owned()
                } else {
                    format!("{} waivers are undone", ids.len())
                });
                self.send(Command::Unwaive(ids));
            }
            Waived::Rule(filter) => {
                self.ui.info(format!("the rule {} is removed", filter.flags().join(" ")));
                self.send(Command::RemoveRule(filter));
            }
        }
    }
}

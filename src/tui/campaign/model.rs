//! Asking a model for mutants and for tests, and what comes back.

use std::sync::Arc;

use anyhow::Result;

use super::State;
use super::dialogs::Dialog;
use super::logs::{Page, SuggestedTest};
use crate::campaign::MutantStatus;
use crate::campaign::model::mutants;
use crate::campaign::review::suggestion::Suggestion;
use crate::engine::{Command, SharedError};
use crate::error::is_interruption;
use crate::llm::Usage;
use crate::mutant::{MutantId, Tally, Verdict};
use crate::tui::tab::Tab;
use crate::tui::text::{self, Lines};
use crate::tui::ui::MessageKind;
use crate::tui::ui::log::Log;

const MUTANTS_PER_REQUEST: usize = 6;

#[derive(Debug, Default)]
pub struct ModelState {
    pub is_busy: bool,
    /// The tokens that the current request has used. `earlier` sums those of the requests before it.
    pub current: Usage,
    earlier: Usage,
    /// The survivor whose test is being asked for.
    pub testing: Option<MutantId>,
    /// The model's newest mutants, until they have been judged.
    pub new_mutants: Vec<MutantId>,
    /// These lines say which offers of the last request were refused, and why.
    refusals: String,
}

impl ModelState {
    pub fn begin(&mut self) {
        self.earlier += std::mem::take(&mut self.current);
        (self.is_busy, self.refusals) = (true, String::new());
    }
}

impl State {
    pub(super) fn ask_model(&mut self) {
        if self.model.is_busy {
            self.ui.error("the model is still at work; c cancels that");
        } else if let Some((source, line)) = self.design_line() {
            self.ui.auto_select = false;
            self.ask(Dialog::Wish(source.path().to_owned(), line), "");
        }
    }

    pub(super) fn send_wish(&mut self, block: (String, u32), wish: &str) {
        let wish = Some(wish.to_owned()).filter(|wish| !wish.is_empty());
        self.forget_unsent();
        let (count, block) = (Some(MUTANTS_PER_REQUEST), Some(block));
        self.send(Command::Ask(mutants::MutantsRequest { count, block, wish, ..Default::default() }));
    }

    pub(super) fn suggest(&mut self, entry: &MutantStatus) {
        let verdict = entry.last_verdict();
        if verdict != Verdict::Survived {
            return self.ui.error(format!("its verdict is `{verdict}`, and only a survivor needs a test"));
        }
        self.logs.page = Page::Test;
        if !self.model.is_busy {
            self.model.testing = Some(entry.mutant.id);
        }
        self.send(Command::Suggest(entry.mutant.id));
    }

    /// Forgets a request for a test that ended before it reached the model.
    pub(super) fn forget_unsent(&mut self) {
        self.model.testing.take_if(|_| !self.model.is_busy);
    }

    pub(super) fn ask_consent(&mut self, notice: &str, command: Box<Command>) {
        let items = vec!["No, send nothing".to_owned(), "Yes, send them".to_owned()];
        self.ui.menu_with_text("Ask the model?", &format!("This means {notice}."), items);
        self.dialog = Some(Dialog::Consent(command));
    }

    pub(super) fn receive_mutants(&mut self, asked: Result<mutants::RequestSummary, SharedError>) {
        self.model.is_busy = false;
        match asked {
            Ok(asked) => {
                self.model.refusals = asked.refusal_lines();
                (self.ui.message, self.model.new_mutants) =
                    (Some((MessageKind::Success, asked.to_string())), asked.accepted)
            }
            Err(failure) if is_interruption(&failure) => self.ui.info("cancelled; what the model has given is kept"),
            // A window would take the keys from what the user is typing.
            Err(failure) if self.ui.overlay.is_some() => self.warn(&format!("{failure:#}")),
            // The status line may be too short for the remedy.
            Err(failure) => {
                self.ui.menu_with_text("Asking the model has failed", &format!("{failure:#}"), vec!["Close".to_owned()])
            }
        }
    }

    pub(super) fn report_new_mutants(&mut self) {
        let new_mutants = std::mem::take(&mut self.model.new_mutants);
        let tally: Tally =
            new_mutants.iter().filter_map(|&id| self.table.entry(id)).map(|entry| (entry.verdict(), None)).collect();
        let (caught, rest) = (tally.caught(), tally.left_out_text());
        self.ui.info(format!("of the model's {}, {} survived and {caught} died; {rest}", tally.total, tally.survived));
    }

    pub(super) fn receive_test(&mut self, id: MutantId, result: Result<Arc<Suggestion>, SharedError>) {
        (self.model.is_busy, self.model.testing) = (false, None);
        let test = match result {
            Ok(suggestion) => {
                // The diff's header and leading context are skipped, so that a small pane shows the change itself.
                let diff = suggestion.source.decode(&suggestion.text()).into_owned();
                let lines = diff.split_inclusive('\n').skip(2).skip_while(|line| !line.starts_with(['+', '-']));
                SuggestedTest::Offered(suggestion, Log::of(lines.collect::<String>().as_bytes()))
            }
            Err(failure) if is_interruption(&failure) => return self.ui.info("cancelled"),
            Err(failure) => SuggestedTest::Failed(format!("{failure:#}")),
        };
        let place = self.table.entry(id).map(|entry| entry.mutant.location()).unwrap_or_default();
        self.ui.message = Some(match test {
            SuggestedTest::Offered(..) => {
                (MessageKind::Success, format!("a test for the survivor at {place} is ready"))
            }
            SuggestedTest::Failed(ref cause) => (
                MessageKind::Error,
                format!("no test for the survivor at {place}: {}", cause.lines().next().unwrap_or_default()),
            ),
        });
        self.logs.tests.insert(id, test);
    }

    /// Returns the checked test for the selected mutant, if the log pane shows one.
    pub(super) fn offered(&self) -> Option<&Arc<Suggestion>> {
        if self.logs.page == Page::Why {
            return self.logs.why.test.as_ref();
        }
        match self.logs.tests.get(&self.list.selected()?).filter(|_| self.logs.page == Page::Test)? {
            SuggestedTest::Offered(suggestion, _) => Some(suggestion),
            SuggestedTest::Failed(_) => None,
        }
    }

    pub(super) fn accept_test(&mut self) {
        let Some(suggestion) = self.offered().cloned() else {
            return self.ui.info("A accepts a test once it shows, under Why or Test");
        };
        self.send(Command::Accept(suggestion));
    }
}

/// Returns the dashboard's lines about the model.
pub fn summary(state: &State, width: usize) -> Lines {
    let (theme, mut used) = (&state.ui.theme, state.model.earlier);
    used += state.model.current;
    let busy = state.model.is_busy.then(|| text::wrap("» asking the model", width, theme.accent));
    let used = (used != Usage::default()).then(|| text::wrap(&format!("the model: {used}"), width, theme.faint));
    let refusals = &state.model.refusals;
    let refused =
        (!refusals.is_empty()).then(|| text::wrap(&format!("refused offers:{refusals}"), width, theme.warning));
    busy.into_iter().chain(used).chain(refused).flatten().collect()
}

//! Play's page in a real browser.

use super::browser::Browser;
use crate::agent::Server;
use crate::support::Project;

#[test]
#[ignore = "needs a browser: make test-more"]
fn a_person_with_the_token_sees_waves_repairs_a_design_and_is_paid() {
    let project = Project::empty();
    let server = Server::start(&project, &["--simulator", "icarus", "--token", "sesame"]);
    assert_eq!(server.http("GET /web", "").0, 401);
    let mut browser = Browser::at(&format!("http://player:sesame@{}/web", server.address));
    browser.waits_for("#message", "Choose a task");
    browser.evaluate("document.querySelector('#task').value = 'task_medium_logic_bug'");
    browser.click("#start");
    browser.waits_for(".CodeMirror .cm-keyword", "module");
    browser.click("#view_waveform");
    browser.waits_for("#waves th", "sum expected");

    let markup = "<img src=x>";
    let edit = |change: &str| {
        format!(
            "(editor => editor.setValue(editor.getValue(){change}))(document.querySelector('.CodeMirror').CodeMirror)"
        )
    };
    browser.evaluate(&edit(&format!(".replace('endmodule', 'initial $display(\"{markup}\"); endmodule')")));
    browser.click("#run_simulation");
    browser.waits_for("#log", markup);
    browser.waits_for("#logs", "Simulation: fail");
    assert_eq!(browser.texts("img").len(), 0);

    browser.evaluate(&edit(".replace(/initial.*;/, '').replace(/sum = .*;/, 'sum = x1 ^ cin;')"));
    browser.click(".CodeMirror-line");
    browser.type_keys(" typed");
    browser.reload();
    browser.waits_for("#message", "goes on where it was left");
    browser.waits_for(".CodeMirror-line", " typed");
    browser.click("#submit");
    browser.waits_for("#message", "the reward is 0.95");
    assert!(
        browser.requests.iter().all(|url| url.contains(&server.address) || url.starts_with("data:")),
        "{:?}",
        browser.requests
    );
}

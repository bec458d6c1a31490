//! The C that `generate` writes for a pool. .ci/checks/pool builds and runs it.

use crate::folder::Folder;

const MODEL: &str = include_str!("../../examples/thermal/model.toml");

#[test]
fn each_stage_gets_a_function_for_the_user_and_a_row() {
    let folder = Folder::with(MODEL);
    folder.run("generate model.toml --platform ideal.toml -o out", 0);
    let stub = folder.read("out/user/tasks/estimate.c");
    let tables = folder.read("out/generated/tables.c");
    for (stage, row) in
        [("tiles", ".items = 96, .time = 100 * APP_US"), ("limits", ".items = 16, .time = 25 * APP_US")]
    {
        assert!(
            stub.contains(&format!("void estimate_{stage}_item(estimate_worker *worker, uint32_t item) {{"))
        );
        assert!(tables.contains(&format!("{{.item = app_call_estimate_{stage}_item, {row}}}")), "{tables}");
    }
    assert_eq!(tables.matches(".pool = &app_pool_estimate").count(), 1);
}

#[test]
fn stages_that_would_share_a_name_in_c_are_refused() {
    let folder = Folder::with(MODEL.replace("\"tiles\"", "\"a-b\"").replace("\"limits\"", "\"a.b\""));
    let message = folder.run("generate model.toml --platform ideal.toml -o out", 2).err;
    assert!(message.contains("`a.b` and the estimate stage `a-b` would both give `a_b`"), "{message}");
}

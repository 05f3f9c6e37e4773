pub struct Options {
    pub place: std::path::PathBuf,
    pub run: bool,
    pub jobs: Option<usize>,
    pub theme: Option<String>,
}
pub async fn run(_: Options) -> anyhow::Result<()> {
    Ok(())
}

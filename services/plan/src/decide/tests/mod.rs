//! A table for each rule. `world` stands in for the cluster, so none needs a server.

mod departure;
mod fields;
mod guard;
mod hooks;
mod member;
mod whole;
mod world;

/// The rules are functions from values to values.
#[test]
fn no_rule_has_a_client_a_future_or_a_message() {
    let mut folders = vec![std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src/decide")];
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.extend((!path.ends_with("tests")).then_some(path));
                continue;
            }
            let text = std::fs::read_to_string(&path).unwrap();
            let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
            let mut words = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
            let banned =
                ["async", "await", "capstan_api", "Connector", "futures", "tokio", "Writer", "observe", "report"];
            assert_eq!(words.find(|word| banned.contains(word)), None, "{}", path.display());
        }
    }
}

//! The modules of the gate and of the fetcher have one order, and each imports only earlier ones.

use std::path::Path;

const GATE: &str = "error clock keys store commit erasure upgrade evidence export recover migrate
    control upkeep shared outcome permit verdict frontier gate";
const FETCHER: &str = "files http identity crawl check state cli";

/// The modules that `source` names after `crate::`, alone or in braces.
fn imports(source: &str) -> Vec<&str> {
    let code = source.lines().filter(|line| !line.trim_start().starts_with("//"));
    let paths = code.flat_map(|line| line.split("crate::").skip(1));
    let names = paths.flat_map(|path| {
        path.strip_prefix('{').map_or(vec![path], |all| all.split(", ").collect())
    });
    names.filter_map(|name| name.split(|c: char| !c.is_alphanumeric()).next()).collect()
}

fn breaches(path: &Path, later: &[&str]) -> Vec<String> {
    if let Ok(entries) = path.read_dir() {
        return entries.flat_map(|entry| breaches(&entry.unwrap().path(), later)).collect();
    }
    let source = std::fs::read_to_string(path).unwrap();
    let found = imports(&source).into_iter().filter(|name| later.contains(name));
    found.map(|name| format!("{} imports {name}", path.display())).collect()
}

fn breaches_of(folder: &str, order: &[&str]) -> Vec<String> {
    let entries = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).read_dir().unwrap();
    let mut found = Vec::new();
    for path in entries.map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        if !["lib", "main"].contains(&name) {
            let place = order.iter().position(|known| *known == name).expect(name);
            found.extend(breaches(&path, &order[place + 1..]));
        }
    }
    found
}

#[test]
fn a_module_imports_only_those_before_it() {
    for (folder, order) in [("src", GATE), ("../src", FETCHER)] {
        let mut order = Vec::from_iter(order.split_whitespace());
        assert_eq!(breaches_of(folder, &order), [""; 0]);
        order.reverse();
        assert_ne!(breaches_of(folder, &order), [""; 0]);
    }
}

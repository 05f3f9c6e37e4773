//! Checks the shape of `src/` that `docs/architecture.md` describes: which way imports point, and how full folders get.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::visit::{self, Visit};

use crate::support::files_under;

/// The rows of `src/` and of `src/campaign/`, lowest first.
const ROWS: [(&[&str], &[&str]); 2] = [
    (
        &[],
        &[
            "mutant encoding error pattern fuzz",
            "verilog boogie llm tools prover pool store config",
            "campaign robustness play",
            "engine report",
            "cli tui server",
        ],
    ),
    (
        &["campaign"],
        &[
            "project event",
            "mutants sandbox oracle",
            "inputs",
            "exec results",
            "baseline",
            "schedule",
            "prep diagnose model cluster review",
        ],
    ),
];
const MOST_ENTRIES: usize = 15;

/// A path such as `campaign::exec::limits`, without `crate`.
type Names = Vec<String>;

/// The paths that one file mentions.
#[derive(Default)]
struct Mentions {
    paths: Vec<Names>,
    /// What each name from a `use` stands for.
    imported: BTreeMap<String, Names>,
    prefix: Names,
    is_in_inline_module: bool,
}

impl Mentions {
    fn add(&mut self, mut path: Names) -> Names {
        if self.is_in_inline_module && path[0] == "super" {
            path[0] = "self".to_owned();
        }
        self.paths.push(path.clone());
        path
    }

    fn import(&mut self, name: &syn::Ident, alias: Option<&syn::Ident>) {
        let path = self.add(self.prefix.iter().cloned().chain((name != "self").then(|| name.to_string())).collect());
        if path[0] != "self" {
            self.imported.insert(alias.map_or_else(|| path.last().unwrap().clone(), ToString::to_string), path);
        }
    }
}

impl<'ast> Visit<'ast> for Mentions {
    fn visit_item_mod(&mut self, module: &'ast syn::ItemMod) {
        let outer = std::mem::replace(&mut self.is_in_inline_module, true);
        visit::visit_item_mod(self, module);
        self.is_in_inline_module = outer;
    }

    fn visit_use_tree(&mut self, tree: &'ast syn::UseTree) {
        match tree {
            syn::UseTree::Path(path) => {
                self.prefix.push(path.ident.to_string());
                self.visit_use_tree(&path.tree);
                self.prefix.pop();
            }
            syn::UseTree::Name(name) => self.import(&name.ident, None),
            syn::UseTree::Rename(name) => self.import(&name.ident, Some(&name.rename)),
            syn::UseTree::Glob(_) => _ = self.add(self.prefix.clone()),
            syn::UseTree::Group(group) => visit::visit_use_group(self, group),
        }
    }

    fn visit_visibility(&mut self, _: &'ast syn::Visibility) {}

    fn visit_path(&mut self, path: &'ast syn::Path) {
        if path.segments.len() > 1 {
            self.add(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    /// The arguments of a macro are only tokens, so they are searched as text.
    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        static PATH: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new(r"\w+(?: :: \w+)+").unwrap());
        for found in PATH.find_iter(&call.tokens.to_string()) {
            self.add(found.as_str().split(" :: ").map(str::to_owned).collect());
        }
        self.visit_path(&call.path);
    }
}

/// The module that defines what `path` names in the module `from`, through any re-exports. `None` if it is another crate's.
fn home(modules: &BTreeMap<Names, Mentions>, from: &[String], path: &[String]) -> Option<Names> {
    let mut module = from.to_vec();
    for (position, name) in path.iter().enumerate() {
        let child = [&module[..], std::slice::from_ref(name)].concat();
        match name.as_str() {
            "crate" => module.clear(),
            "super" => _ = module.pop(),
            "self" => {}
            _ if modules.contains_key(&child) => module = child,
            _ => {
                return match modules[&module].imported.get(name).filter(|import| import[0] != *name) {
                    Some(import) => home(modules, &module, &[import, &path[position + 1..]].concat()),
                    None => (position > 0).then_some(module),
                };
            }
        }
    }
    Some(module)
}

fn sources() -> impl Iterator<Item = (String, Vec<u8>)> {
    files_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).into_iter()
}

/// Each import as the two siblings that it joins, which may be folders, with an example of it.
/// Imports between a module and its own descendants join no siblings.
fn imports() -> BTreeMap<(Names, Names), String> {
    let mut modules = BTreeMap::new();
    for (file, text) in sources().filter(|(file, _)| file.ends_with(".rs")) {
        let mut mentions = Mentions::default();
        mentions.visit_file(&syn::parse_file(str::from_utf8(&text).unwrap()).unwrap());
        let names = file.trim_end_matches(".rs").split('/').filter(|name| !["mod", "main"].contains(name));
        modules.insert(names.map(str::to_owned).collect::<Names>(), mentions);
    }
    let mut imports = BTreeMap::new();
    for (from, mentions) in &modules {
        for to in mentions.paths.iter().filter_map(|path| home(&modules, from, path)) {
            if let Some(fork) = from.iter().zip(&to).position(|(ours, theirs)| ours != theirs) {
                let example = format!("{} imports {}", from.join("/"), to.join("/"));
                imports.insert((from[..=fork].to_vec(), to[..=fork].to_vec()), example);
            }
        }
    }
    imports
}

#[test]
fn imports_point_down() {
    let imports = imports();
    for (folder, rows) in ROWS {
        let row = |module: &Names| {
            let found = rows.iter().position(|row| row.split(' ').any(|name| name == module[folder.len()]));
            found.unwrap_or_else(|| panic!("{module:?} has no row"))
        };
        let within: Vec<_> = imports.iter().filter(|((from, _), _)| from[..from.len() - 1] == *folder).collect();
        assert!(within.len() >= rows.len(), "the imports within {folder:?} were not found");
        for ((from, to), example) in within {
            assert!(row(to) <= row(from), "{example}");
        }
    }
}

#[test]
fn no_files_or_folders_import_each_other() {
    let mut imports = imports();
    // An import can be part of a cycle only if something leads to its start and something leads on from its end.
    loop {
        let (starts, ends): (BTreeSet<_>, BTreeSet<_>) = imports.keys().cloned().unzip();
        if imports.extract_if(.., |(from, to), _| !ends.contains(from) || !starts.contains(to)).count() == 0 {
            break;
        }
    }
    assert!(imports.is_empty(), "these imports form cycles: {:#?}", imports.values().collect::<Vec<_>>());
}

#[test]
fn no_folder_is_crowded() {
    let mut folders = BTreeMap::<_, BTreeSet<_>>::new();
    for (file, _) in sources().filter(|(file, _)| !file.ends_with("mod.rs")) {
        for entry in Path::new(&file).ancestors().filter(|entry| entry.components().count() > 1) {
            folders.entry(entry.parent().unwrap().to_owned()).or_default().insert(entry.to_owned());
        }
    }
    // These hold lists, in which every entry is of the same kind.
    let is_list =
        |folder: &Path| ["cli", "operators", "profiles", "snapshots"].iter().any(|name| folder.ends_with(name));
    folders.retain(|folder, entries| entries.len() > MOST_ENTRIES && !is_list(folder));
    assert!(folders.is_empty(), "group the entries of {:?} into folders", folders.keys());
}

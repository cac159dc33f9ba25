//! The files and URLs that `peers` and `heap` give to every parser.

use knigge_policy::Url;

/// No real file names it, so the `*` groups apply, as they do for most crawlers.
pub const AGENT: &str = "ExampleBot";

const WORDS: [&str; 16] = [
    "account", "api", "archive", "cart", "checkout", "de", "feed", "help", "images", "login",
    "news", "print", "products", "search", "tag", "wp-admin",
];

/// Every file in the folder `KNIGGE_CORPUS`, or else generated ones.
pub fn corpus() -> Vec<Vec<u8>> {
    let Some(folder) = std::env::var_os("KNIGGE_CORPUS") else {
        return (0..1000).map(generated).collect();
    };
    let entries = std::fs::read_dir(&folder)
        .unwrap_or_else(|error| panic!("KNIGGE_CORPUS={folder:?}: {error}"));
    let mut paths: Vec<_> =
        entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()).collect();
    assert!(!paths.is_empty(), "KNIGGE_CORPUS={folder:?} holds no file");
    paths.sort();
    paths.iter().map(|path| std::fs::read(path).unwrap()).collect()
}

/// Most files are small and a few are large, with groups for other crawlers beside the one for all.
fn generated(seed: u64) -> Vec<u8> {
    let mut state = seed;
    let mut below = |bound: usize| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    };
    let mut text = String::from("# Rules for crawlers\n\nUser-agent: *\n");
    let most = [4, 8, 16, 32, 64, 256][below(6)];
    for _ in 0..below(most) {
        let (a, b) = (WORDS[below(16)], WORDS[below(16)]);
        text += &match below(10) {
            0 => format!("Allow: /{a}/{b}/\n"),
            1 => format!("Disallow: /*?{a}=\n"),
            2 => format!("Disallow: /{a}/*/{b}$\n"),
            _ => format!("Disallow: /{a}/{b}-{}\n", below(100)),
        };
    }
    for _ in 0..below(12) {
        text += &format!("\nUser-agent: {}-bot\nDisallow: /\n", WORDS[below(16)]);
    }
    (text + "\nSitemap: https://example.com/sitemap.xml\n").into()
}

pub fn url(path: &str) -> Url {
    Url::parse(&format!("https://example.com{path}")).unwrap()
}

/// Files of 500 KiB, each with a path of 8 KiB that makes its rules as costly as they can be.
pub fn hostile() -> Vec<(&'static str, Vec<u8>, Url)> {
    let file = |rule: &dyn Fn(usize) -> String| {
        let lines = (0..).map(|n| format!("Disallow: {}\n", rule(n)));
        let mut file: Vec<u8> = b"User-agent: *\n"
            .iter()
            .copied()
            .chain(lines.flat_map(String::into_bytes))
            .take(512_000)
            .collect();
        file.truncate(file.iter().rposition(|&byte| byte == b'\n').unwrap());
        file
    };
    let path = |start: &str| url(&format!("{start:a<8192}"));
    // With every byte of the rules at its start, the path passes any test that ignores their order.
    let decoy = path("/b0123456789");
    vec![
        ("equal", file(&|_| "/*a*a*a*b".into()), path("/")),
        ("equal_anchored", file(&|_| "/*a*a*a*b$".into()), path("/")),
        ("equal_decoy", file(&|_| "/*a*a*a*b".into()), decoy.clone()),
        ("distinct", file(&|n| format!("/*a*a*a*b{n}")), path("/")),
        ("distinct_anchored", file(&|n| format!("/*a*a*a*b{n}$")), decoy.clone()),
        ("distinct_decoy", file(&|n| format!("/*a*a*a*b{n}")), decoy.clone()),
        ("distinct_near_miss", file(&|n| format!("/*a*a*a*ab{n}a")), decoy),
    ]
}

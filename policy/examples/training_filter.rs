//! Prints the pages that may train a model. Run it among `curl -i` files named by their URL's path.
#![allow(clippy::disallowed_methods, clippy::disallowed_macros)]
use knigge_policy::{Offline, Profile, Response, Use};
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args: Vec<String> = std::env::args().collect();
    let [_, profile, site, pages @ ..] = &args[..] else { Err("usage: PROFILE ORIGIN PATH...")? };
    let load = |path| std::fs::read(path).map(|it| Response::saved(format!("{site}/{path}"), &it));
    let offline = Offline::new(Profile::parse(&std::fs::read(profile)?)?)?;
    let offline = offline.robots(load("robots.txt")??).tdmrep(load(".well-known/tdmrep.json")??);
    for page in pages {
        let may = offline.judge(&format!("{site}/{page}").parse()?, load(page)??).may(Use::AiTrain);
        if may.is_yes() { println!("{page}") } else { eprintln!("{page}: {may}") }
    }
    Ok(())
}

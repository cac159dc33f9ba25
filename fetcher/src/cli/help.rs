//! The list of commands in `knigge --help`, grouped by job. clap has one heading for all of them.

use clap::Command;

const JOBS: [(&str, &[&str]); 6] = [
    ("Crawl", &["init", "check", "crawl", "gate", "reload"]),
    ("See what happened", &["status", "why", "export"]),
    ("Correct a crawl", &["pause", "resume", "recrawl"]),
    ("Answer site owners", &["identity", "optout", "hold", "purge"]),
    ("Answer a person", &["find", "erase", "restrict"]),
    ("Maintain a state", &["stamp", "recover", "migrate"]),
];

pub fn grouped(program: Command) -> Command {
    // Only once it is built does it have the command `help`.
    let mut built = program.clone();
    built.build();
    let (heading, literal) = (built.get_styles().get_header(), built.get_styles().get_literal());
    let width = built.get_subcommands().map(|it| it.get_name().len()).max().unwrap_or_default();
    let job_of = |command: &Command| {
        let job = JOBS.iter().find(|(_, names)| names.contains(&command.get_name()));
        job.map_or("Other", |(job, _)| job)
    };
    let mut list = String::new();
    for job in JOBS.iter().map(|(job, _)| *job).chain(["Other"]) {
        list += &format!("{heading}{job}:{heading:#}\n");
        for command in built.get_subcommands().filter(|command| job_of(command) == job) {
            let (name, about) = (command.get_name(), command.get_about().cloned());
            list +=
                &format!("  {literal}{name:<width$}{literal:#}  {}\n", about.unwrap_or_default());
        }
        list += "\n";
    }
    program.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{list}\
         {heading}Options:{heading:#}\n{{options}}"
    ))
}

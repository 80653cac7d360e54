//! The example in `docs/architecture.md` shows what the stages really give.

use std::process::Command;

const PAGE: &str = include_str!("../../../docs/architecture.md");

/// The fenced blocks whose first tag is `language`, with their other tags.
fn blocks(language: &str) -> Vec<(Vec<&'static str>, &'static str)> {
    let block = |text: &'static str| {
        let (tags, content) = text.split_once('\n')?;
        let mut tags = tags.split(',');
        (tags.next() == Some(language)).then(|| (tags.collect(), content))
    };
    PAGE.split("```").skip(1).step_by(2).filter_map(block).collect()
}

#[test]
fn expands_the_model() {
    let (attribute, item) = blocks("rust")[0].1.split_once('\n').unwrap();
    let options = attribute.trim_start_matches("#[model(").trim_end_matches(")]");
    let build = rolldiff_compiler::Build::current(64);
    let rust = rolldiff_compiler::model(options.parse().unwrap(), item.parse().unwrap(), build);
    assert!(!rust.to_string().contains("compile_error"), "{rust}");
    eprintln!("energy after emit:\n{rust}\n");
}

#[test]
fn the_page_quotes_each_stage() {
    let mut program = Command::new(std::env::current_exe().unwrap());
    program.args(["--exact", "expands_the_model", "--nocapture"]).env("ROLLDIFF_STAGES", "energy");
    let printed = String::from_utf8(program.output().unwrap().stderr).unwrap();
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let mut quoted = 0;
    for (stages, excerpt) in blocks("text") {
        for stage in stages {
            let (_, rest) = printed.split_once(&format!("energy after {stage}:\n")).expect(stage);
            let text = rest.split("\n\n").next().unwrap();
            for lines in excerpt.split("\n..\n") {
                assert!(
                    squeezed(text).contains(&squeezed(lines)),
                    "no\n{lines}\nafter {stage}:\n{text}"
                );
            }
            quoted += 1;
        }
    }
    assert_eq!(quoted, 9);
}

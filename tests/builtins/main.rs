//! Each operation that `docs/std.md` lists, traced, against the real one.

#[macro_use]
mod table;
mod collections;
mod compare;
mod floats;
mod integers;
mod iterators;
mod lists;
mod options;
mod points;

use std::collections::BTreeSet;
use table::Table;

fn tables() -> Vec<Table> {
    [
        floats::TABLES,
        integers::TABLES,
        lists::TABLES,
        iterators::TABLES,
        options::TABLES,
        collections::TABLES,
    ]
    .concat()
}

#[test]
fn traced_operations_mean_what_the_real_ones_do() {
    std::panic::set_hook(Box::new(|_| {}));
    let faults: Vec<String> = tables().iter().flat_map(compare::faults).collect();
    drop(std::panic::take_hook());
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_manual_lists_what_is_tested() {
    let cells = include_str!("../../docs/std.md")
        .lines()
        .filter_map(|line| line.strip_prefix("| ")?.split_once(" | "));
    let listed: BTreeSet<(&str, &str)> = cells
        .flat_map(|(ty, names)| names.split('`').skip(1).step_by(2).map(move |name| (ty, name)))
        .collect();
    let tested: BTreeSet<(&str, &str)> = tables()
        .iter()
        .flat_map(|table| table.rows.iter().map(|row| (table.ty, row.name)))
        .collect();
    assert_eq!(
        listed.difference(&tested).collect::<Vec<_>>(),
        [&("", ""); 0],
        "listed, but not tested"
    );
    assert_eq!(
        tested.difference(&listed).collect::<Vec<_>>(),
        [&("", ""); 0],
        "tested, but not listed"
    );
}

#[test]
fn each_row_calls_its_operation() {
    for table in tables() {
        for row in table.rows {
            let code: String = row.code.split_whitespace().collect();
            let name = row.name;
            let is_word = name != "as"
                && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
            let spellings = if is_word {
                vec![format!(".{name}("), format!(".{name}::"), format!("::{name}(")]
            } else {
                vec![name.into()]
            };
            assert!(
                spellings.iter().any(|spelling| code.contains(spelling)),
                "{}: {}",
                row.name,
                row.code
            );
        }
    }
}

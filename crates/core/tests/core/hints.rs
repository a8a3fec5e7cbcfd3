//! A hint, as each kind of reader sees it.

use patchgate_core::hint::Hint;

#[test]
fn only_a_flag_is_shown_as_an_input() {
    let hint = Hint::new("Leave `--odd.txt` alone, or pass ").flag("allow", "a/");
    assert_eq!(
        hint.to_string(),
        "Leave `--odd.txt` alone, or pass `--allow a/`"
    );
    assert_eq!(
        hint.for_a_workflow(),
        "Leave `--odd.txt` alone, or pass the workflow input `allow: a/`"
    );
}

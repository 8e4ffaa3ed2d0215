use super::*;

fn read(variables: &[(&str, &str)]) -> (Settings, Vec<String>) {
    let environment = variables.iter().map(|&(name, value)| (name.into(), value.into()));
    let (settings, complaints) = Settings::read(environment);
    (settings, complaints.into_iter().map(|complaint| complaint.text).collect())
}

#[test]
fn the_cache_folder_falls_back_to_xdg_and_then_home() {
    let all = [("HOME", "/h"), ("XDG_CACHE_HOME", "/x"), ("FERROCL_CACHE_DIR", "/f")];
    let folder = |count: usize| read(&all[..count]).0.cache_dir;
    assert_eq!(folder(3), Some("/f".into()));
    assert_eq!(folder(2), Some("/x/ferrocl".into()));
    assert_eq!(folder(1), Some("/h/.cache/ferrocl".into()));
    assert_eq!(folder(0), None);
    assert_eq!(read(&[("HOME", "/h"), ("FERROCL_CACHE_DIR", "off")]).0.cache_dir, None);
}

#[test]
fn the_manual_lists_each_setting_as_the_table_does() {
    let manual = include_str!("../../../docs/using/settings.md");
    for Variable { name, values, meaning, .. } in TABLE {
        let row = manual.lines().find(|line| line.starts_with(&format!("| `{name}` |")));
        assert!(row.is_some_and(|row| row.contains(values) && row.contains(meaning)), "{name}");
    }
}

#[test]
fn checks_are_picked_by_either_of_their_names() {
    let checks = |value| read(&[("FERROCL_CHECK", value)]).0.checks;
    assert_eq!(checks("1"), Checks::ALL);
    assert_eq!(checks("bounds, data-race"), Checks { bounds: true, race: true, ..checks("0") });
    assert_eq!(checks("Bounds,RACE"), checks("bounds,race"));
}

#[test]
fn a_timeout_may_be_a_fraction_but_not_negative() {
    let timeout = |value| read(&[("FERROCL_TIMEOUT", value)]);
    assert_eq!(timeout("0.25").0.timeout, Some(Duration::from_millis(250)));
    assert_eq!(timeout("0").0.timeout, None);
    assert!(["-1", "nan", "1e99", "2s", "on"].iter().all(|it| timeout(it).0.bad_values.len() == 1));
}

#[test]
fn a_mistyped_name_is_named_with_the_nearest_unless_it_is_to_be_quiet() {
    let variables = [("FERROCL_CHEKC", "1"), ("FERROCL_INSTALLED_AT", "/opt"), ("FERRO", "1")];
    assert_eq!(
        read(&variables).1,
        [
            "FERROCL_CHEKC is ignored: it is no setting; is FERROCL_CHECK meant?",
            "FERROCL_INSTALLED_AT is ignored: it is no setting",
        ]
    );
    assert_eq!(read(&[variables[1], ("FERROCL_QUIET", "X, FERROCL_INSTALLED_AT")]).1, [""; 0]);
}

#[test]
fn a_bad_value_is_named_and_cannot_be_silenced() {
    let (settings, _) = read(&[("FERROCL_THREADS", "0"), ("FERROCL_QUIET", "FERROCL_THREADS")]);
    assert_eq!(
        settings.bad_values,
        ["FERROCL_THREADS=0 is not understood: it takes a number above 0"]
    );
    assert_eq!(read(&[("FERROCL_CHECK", "bounds,races")]).0.bad_values.len(), 1);
}

#[test]
fn words_for_on_and_off_and_any_letter_case_are_good_values() {
    let names =
        ["FERROCL_LOG", "FERROCL_VERIFY", "FERROCL_PERF_MAP", "FERROCL_CHECK", "FERROCL_CACHE_DIR"];
    for (words, wanted) in
        [(["1", "true", "On", "YES "], true), (["0", "False", "OFF", "no"], false)]
    {
        for word in words {
            let (it, _) = read(&[&names.map(|name| (name, word))[..], &[("HOME", "/h")]].concat());
            assert_eq!([it.log, it.verify, it.perf_map, it.checks.race], [wanted; 4], "{word}");
            assert_eq!(it.cache_dir, wanted.then(|| "/h/.cache/ferrocl".into()), "{word}");
            assert_eq!(it.bad_values, [""; 0]);
        }
    }
    let (it, _) = read(&[
        ("FERROCL_TIER", "LLVM"),
        ("FERROCL_ISA", &ferrocl_cpu::LEVELS[0].name().to_uppercase()),
        ("FERROCL_LOG", "IR, Asm"),
        ("FERROCL_TIMEOUT", "Off"),
        ("FERROCL_PROFILE", "no"),
        ("FERROCL_COVERAGE", "false"),
    ]);
    assert_eq!((it.tier, it.dumps.assembly, it.bad_values.len()), (TierChoice::Llvm, true, 0));
    assert_eq!((it.timeout, it.profile, it.coverage), (None, None, None));
}

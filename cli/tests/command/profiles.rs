//! Profiles from the real `clinfo`.

use ferrocl_device::profile::Profile;

use super::*;

#[test]
fn both_forms_of_clinfo_give_the_same_profile() {
    let place = Place::new();
    place.write("a.clinfo", include_str!("../../../icd/tests/api/profiles/workstation.clinfo"));
    for flag in ["", "--profile gpu", "--profile a.clinfo#small", "--profile a.clinfo#large"] {
        place
            .run(&format!("ferrocl run {flag} sh -c 'clinfo --raw > raw; clinfo > ordinary'"))
            .is(0, &[]);
        let ordinary = fs::read_to_string(place.path("ordinary")).unwrap();
        // As a chat quotes it, and with lines of vendors whose labels start as others do.
        let vendors =
            "Max work group size (AMD) 7\nLocal memory size per CU (AMD) 9\nImage support";
        let extended = ordinary.replace("Image support", vendors);
        let quoted =
            |line: &str| format!("> {}\r\n\r\n", Vec::from_iter(line.split_whitespace()).join(" "));
        place.write("pasted", &extended.lines().map(quoted).collect::<String>());
        let [raw, ordinary, pasted] =
            ["raw", "ordinary", "pasted"].map(|name| Profile::load(&place.path(name)).unwrap());
        assert_eq!(ordinary, raw, "{flag}");
        assert_eq!(pasted, raw, "{flag}");
    }
}

use super::*;

#[test]
fn splitting_agrees_with_shlex_and_undoes_joining() {
    let alphabet: Vec<char> = "aé  \t\r\n''\"\"\\\\#$`();&|<>=@{".chars().collect();
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..50_000 {
        let length = random.usize(..12);
        let line: String = (0..length).filter_map(|_| random.choice(&alphabet)).collect();
        assert_eq!(split(&line), shlex::split(&line), "{line:?}");
        assert_eq!(split(&join(&["run", &line])).unwrap(), ["run", &line]);
    }
}

//! Each case is a script and the paths that it writes from `/w`.

use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::host::guard::writes::tests::{PATCH, check_with, shown};
use crate::host::guard::writes::{TooCostly, read};

fn of_command(script: &str, cwd: &Path, home: Option<&Path>) -> Result<Vec<PathBuf>, TooCostly> {
    read(super::walk, script, cwd, home, &Default::default())
}

fn paths(script: &str) -> Result<Vec<PathBuf>, TooCostly> {
    of_command(script, Path::new("/w"), Some(Path::new("/home/me")))
}

fn writes(script: &str) -> String {
    shown(paths(script))
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    check_with(paths, cases);
}

#[test]
fn any_number_of_quoted_pipes_and_backticks_is_read() {
    let table = "| `a` | `b` |\n".repeat(2000);
    assert_eq!(writes(&format!("printf '{table}' | tee 'a|b'")), "a|b");
    assert_eq!(writes(&format!("bash -c 'cat > a <<\"EOF\"\n{table}EOF'")), "a");
    let escaped = table.replace('`', "\\`");
    assert_eq!(writes(&format!("python3 -c \"{escaped}\" | tee a")), "a");
}

#[test]
fn quoted_pipes_hide_no_real_one() {
    let padded = |line| format!("printf '{}'\n{line}", "|".repeat(2000));
    for line in [r"echo ${l%% #*} | tee a", r"echo a\ #b | tee a", r#"echo "it's" | tee a"#, r#"echo "$(x | tee a)""#] {
        assert_eq!(writes(&padded(line)), "a", "{line}");
    }
}

#[test]
fn redirections_write_their_files() {
    check(&[
        ("echo x > a", "a"),
        ("echo x>>a 2>b", "a, b"),
        ("x &> a; x &>> b; x >| c; x >& d", "a, b, c, d"),
        ("> a", "a"),
        (">a echo x", "a"),
        (": > ./x/../a; echo > a", "a"),
        ("exec 3> a", "a"),
        ("exec 3<> a", "a"),
        ("{ x; y; } > a", "a"),
        ("while x; do y > a; done > b", "b, a"),
        ("if x; then y > a; else z > b; fi", "a, b"),
        ("case $1 in x) y > a;; esac", "a"),
        ("echo $(x > a) `y > b` \"$(z > c)\"", "a, b, c"),
        ("x | tee >(y > a) b", "a, b"),
        ("rm 2>/dev/null a b", "a, b"),
        ("echo x > 1", "1"),
        ("f() { rm a; } > b", "a, b"),
    ]);
}

#[test]
fn heredocs_are_text_unless_something_runs_them() {
    check(&[
        ("cat > a <<'EOF'\nrm b > c\nEOF", "a"),
        ("cat <<EOF > a\nrm b\nEOF\nrm c", "a, c"),
        ("cat <<EOF | tee a\nx\nEOF", "a"),
        ("tee <<EOF a\nx\nEOF", "a"),
        ("cat <<EOF > a && rm b\nx\nEOF", "a, b"),
        ("cat <<EOF > a; rm b\nx\nEOF", "a, b"),
        ("cat > a <<-EOF\n\tx\n\tEOF\ncat > b <<EOF\ny\nEOF\n", "a, b"),
        ("cat <<A > a && cat <<B > b\nx > y\nA\nz\nB\nrm c", "a, b, c"),
        ("if x; then cat > a <<EOF; fi\nx > y\nEOF\nrm b", "a, b"),
        ("(cat > a <<E\"O\"F)\nx\nEOF\nrm b", "a, b"),
        ("cat <<EOF>a\nEOFX > y\n  EOF\nit's > z\nEOF\nrm b", "a, b"),
        ("x \"$(cat <<EOF\ny\nEOF)\"\nrm a", "a"),
        ("echo '<<A' \"<<B\" $'\\'<<C' $((1<<2)) # it's <<D\nrm a", "a"),
        ("cat > a <<EOF\nEOF\nrm b", "a, b"),
        ("cat > a <<EOF\nnever closed", "a"),
        ("cat <<'EOF'\n$(rm a)\nEOF", ""),
        ("bash <<'EOF'\nrm a\nEOF", "a"),
        ("cat <<'EOF' | sh\nrm a\nEOF", "a"),
        ("sh <<< 'rm a'; echo 'rm b' | bash", "a, b"),
        ("python3 - <<'EOF'\nif a > b: pass\nEOF", ""),
        ("git commit -m \"$(cat <<'EOF'\nrm a > b\nEOF\n)\"", ""),
    ]);
}

#[test]
fn programs_write_their_targets_and_not_their_sources() {
    check(&[
        ("x | tee -a a b", "a, b"),
        ("cp -r a b", "b"),
        ("cp x/a d/; cp a b e; cp -t f a; cp ../g .", "d/a, e/a, e/b, f/a, g"),
        ("mkdir -p -m 700 d && cp a d", "d, d/a"),
        ("cp \"$X\" d/", "d"),
        ("mv a b", "a, b"),
        ("mv --target-directory=d a", "a, d/a"),
        ("ln -sf a b; ln -s /x/c", "b, c"),
        ("install -m 644 a b", "b"),
        ("/bin/rm -rf -- -a b", "-a, b"),
        ("touch -r a b; truncate -s 0 c; chmod +x d; chmod -x e", "b, c, d, e"),
        ("sed -i s/x/y/ a b", "a, b"),
        ("sed -Ei.bak -e s/x/y/ -e p a", "a"),
        ("sed -i '' s/x/y/ a; sed s/x/y/ --in-place b", "a, b"),
        ("sed -i \"s/$X/y/\" a", "a"),
        ("perl -0pi -e 's/x/y/' a", "a"),
        ("dd if=a of=b bs=1; dd of=\"c d\"", "b, c d"),
        ("sort -o a b; curl -sSLo c url; wget -qO- url", "a, c"),
        ("git -C d rm a; git mv b c; git checkout main -- e; git restore f", "d/a, b, c, e, f"),
        ("sudo -u me env A=1 timeout 5 nohup rm a", "a"),
        ("A=1 command rm a; time rm b; ! rm c", "a, b, c"),
    ]);
}

#[test]
fn reading_or_mentioning_a_path_is_not_a_write() {
    let scripts = [
        "cat a; grep -r 'x > y' b < c",
        "echo 'rm a' \"> b\" \\> c # > d",
        "x > /dev/null 2>&1; y >&2; z 2>&-; tee /dev/stderr",
        "sed -n 1,5p a; sed -e s/i/x/ b; perl -Mstrict -ne print c",
        "[[ a > b ]]; (( a > b )); echo $((a > b))",
        "command -v rm a; bash script.sh 'rm a'; echo 'rm a'; bash",
        "git checkout main; git rm --cached a; git restore --staged b; git diff -- c",
        "awk '$1 > 5' a",
        "cat <<EOF\n*** Add File: a\nEOF",
    ];
    check(&scripts.map(|script| (script, "")));
}

#[test]
fn paths_follow_the_folder() {
    check(&[
        ("cd d && echo x > a", "d/a"),
        ("cd d; cd ../e\nrm a /b", "e/a, /b"),
        ("cd d > a", "a"),
        ("(cd d; rm a); rm b", "d/a, b"),
        ("(cd d && x) > a", "a"),
        ("cd d && x > a | tee b && rm c", "d/a, d/b, d/c"),
        ("cd d && cat > a <<EOF\nx\nEOF", "d/a"),
        ("cd d; cd -; rm a", "a"),
        ("pushd d; rm a; popd; rm b", "d/a, b"),
        ("cd \"$X\"; rm a /b", "/b"),
        ("cd; rm a ~/b \"$HOME/c\" '~/d'", "/home/me/a, /home/me/b, /home/me/c, /home/me/~/d"),
        ("bash -lc 'cd d && sh -c \"rm a\"'; rm b", "d/a, b"),
        ("bash -euo pipefail -c \"echo $X > a\"", "a"),
        ("cd d; env -C e rm a; rm b", "d/e/a, d/b"),
        ("rm ../../../a", "/a"),
    ]);
}

#[test]
fn words_are_read_as_the_shell_reads_them() {
    check(&[
        (r#"rm 'a b' "c d" e\ f g"h"'i' $'j' \é"#, "a b, c d, e f, ghi, j, é"),
        ("r\\m \\\n a", "a"),
        ("F=a; D=\"d e\"; rm $F \"$D/${F}.md\" \"$F $F\"", "a, d e/a.md, a a"),
        ("export F='a b'; rm $F", "a, b"),
        ("F=a; F=$(x); rm $F $G/b \"${H:-c}\"", ""),
        ("echo a\n\\rm b\\\nc", "bc"),
        ("F=a x; rm $F", ""),
        ("rm $PWD/a \"$(pwd)/b\"", "a, b"),
        ("rm d/{a,b}.md {c}", "d/a.md, d/b.md, {c}"),
        ("cp a{,.bak}", "a.bak"),
        ("for f in a b; do echo > $f.md; done", "a.md, b.md"),
        ("rm d/*.md 'app/[id].ts' app/[x].ts", "d/*.md, app/[id].ts, app/[x].ts"),
        ("rm a; if then ((", "a"),
    ]);
}

#[test]
fn a_copy_into_an_existing_folder_names_the_new_file() {
    let root = tempfile::tempdir().unwrap();
    std::fs::create_dir(root.path().join("d")).unwrap();
    assert_eq!(of_command("cp x/a d", root.path(), None).unwrap(), [root.path().join("d/a")]);
}

#[test]
fn a_patch_in_a_command_writes_the_files_in_its_headers() {
    check(&[
        (&format!("cd x && apply_patch <<'EOF'\n{PATCH}\nEOF"), "x/a b, x/c, /d, x/f"),
        (&format!("apply_patch '{PATCH}'"), "a b, c, /d, f"),
        (&format!("apply_patch \"{PATCH}\""), "a b, c, /d, f"),
        (&format!("cat <<'EOF' | apply_patch\n{PATCH}\nEOF"), "a b, c, /d, f"),
        (&format!("apply_patch \"$(cat <<'EOF'\n{PATCH}\nEOF\n)\""), "a b, c, /d, f"),
    ]);
}

#[test]
fn deep_or_multiplying_scripts_end_and_hide_no_plain_write() {
    let nested = |open: &str, close: &str| format!("{}x{}", open.repeat(5_000), close.repeat(5_000));
    let scripts = [
        nested("( ", " )"),
        nested("echo \"$(", ")\""),
        nested("x && ", ""),
        format!("{}x", "x | ".repeat(1024)),
        nested("x > /dev/null && ", ""),
        nested("sudo ", ""),
        nested("cd d; ", ""),
        nested("A=x$A$A; ", ""),
        nested("for i in a b; do ", "; done"),
        format!("echo {}", "{a,b}".repeat(5_000)),
        r#"A='sh -c "$A"; sh -c "$A"; sh -c "$A"; sh -c "$A"'; sh -c "$A""#.into(),
        format!("cat <<EOF\n{}\nEOF", "$A some text ".repeat(5_000)),
        format!("cat <<EOF\n{}EOF", "some text\n".repeat(200_000)),
        format!("cat {}\n{}", "<<EOF ".repeat(300), "EOF\n".repeat(300)),
        format!("cat <<{0}\nx\n{0}", "E".repeat(2000)),
        format!("cat <<EOF\n{}\nEOF", "$(a) some text ".repeat(5_000)),
    ];
    // On a small stack, so that recursion over the tree would not go unnoticed.
    let run = move || scripts.map(|script| writes(&format!("rm /a\n{script}\nrm /b")));
    for paths in std::thread::Builder::new().stack_size(512 << 10).spawn(run).unwrap().join().unwrap() {
        assert_eq!(paths, "/a, /b");
    }
}

#[test]
fn a_script_that_is_too_costly_to_read_gives_no_partial_list() {
    let long_folder = format!("cd {};", "f".repeat(4000));
    let scripts = [
        "a;".repeat(600_000),
        "a|".repeat(1025),
        "a`>".repeat(1025),
        r"a\||".repeat(1025),
        format!("bash <<'EOF'\n{}\nEOF", "a;".repeat(600_000)),
        format!("{long_folder} touch{}", " a".repeat(5_000)),
        format!("{long_folder} {}", "pushd .;".repeat(5_000)),
    ];
    for script in scripts {
        assert_eq!(of_command(&format!("rm /a\n{script}\nrm /b"), Path::new("/w"), None), Err(TooCostly));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_quoted_name_is_found(name in "[^/\\\\:\\p{C}]{1,20}".prop_filter("a file", |name| !name.starts_with('.'))) {
        let script = format!("echo x > {}", shlex::try_quote(&name).unwrap());
        prop_assert_eq!(writes(&script), name.as_str());
        prop_assert_eq!(writes(&format!("bash -c {}", shlex::try_quote(&script).unwrap())), name);
    }

    #[test]
    fn any_text_gives_clean_paths(script in r#"(rm |cd |cp |sh -c |<<|E|\.\.|[ -/;<>`{}\\~é\n]){0,40}"#) {
        let paths = of_command(&script, Path::new("/w"), None).unwrap();
        for (index, path) in paths.iter().enumerate() {
            prop_assert!(path.has_root() && path.iter().all(|part| part != ".."));
            prop_assert!(!paths[..index].contains(path));
        }
    }
}

//! Each case is a PowerShell script and the paths that it writes from `/w`.

use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::host::guard::writes::tests::{check_with, shown};
use crate::host::guard::writes::{TooCostly, read};

fn writes(script: &str) -> Result<Vec<PathBuf>, TooCostly> {
    read(super::walk, script, Path::new("/w"), Some(Path::new("/home/me")), &Default::default())
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    check_with(writes, cases);
}

#[test]
fn redirections_write_their_files() {
    check(&[
        (r"echo x > .gsd\STATE.md", ".gsd/STATE.md"),
        ("echo x >a 2>b; echo x 1>> c; echo x *> 'd e'", "a, b, c, d e"),
        ("'x'>a; \"y\" >> b; $x = 1; $x>c", "a, b, c"),
        ("echo x 2>&1 > $null; echo x 2>$null; echo x>a", ""),
    ]);
}

#[test]
fn cmdlets_and_their_aliases_write_their_targets() {
    check(&[
        ("Set-Content a.lock x; Add-Content b x; ac c x; Clear-Content d", "a.lock, b, c, d"),
        ("'x' | Out-File a; 'x' | Out-File -Append -FilePath b; 'x' | Tee-Object c", "a, b, c"),
        ("Remove-Item a.lock; rm b; del c; ri d; erase e; rd f; rmdir g", "a.lock, b, c, d, e, f, g"),
        ("New-Item a; ni -Path d -Name b -ItemType File -Force; New-Item -Name c", "a, d/b, c"),
        ("mkdir -p d; md e; New-Item -ItemType Directory f | Out-Null; cp a f", "d, e, f, f/a"),
        (r"Copy-Item a b; copy x\c d\; cpi -Recurse e, f -Destination g", "b, d/c, g/e, g/f"),
        ("Move-Item a b; move -Destination d -Path c; mi e f", "a, b, c, d, e, f"),
        (r"Rename-Item d\a b; ren -NewName f -LiteralPath e", "d/a, d/b, e, f"),
        ("Invoke-WebRequest http://x.example -OutFile a", "a"),
        ("'a', 'b' | Remove-Item; Get-Item c | Move-Item -Destination d", "a, b, c, d"),
        ("(Get-Content a) -replace 'x', 'y' | Set-Content b", "b"),
        ("[System.IO.File]::WriteAllText('a', $text, [Text.UTF8Encoding]::new($false))", "a"),
    ]);
}

#[test]
fn parameters_bind_by_name_prefix_and_position() {
    check(&[
        ("Set-Content -Value x -Encoding utf8 -NoNewline a", "a"),
        ("SET-CONTENT -literalpath a -value b; Set-Content -Path:c x; Set-Content -Path:'d' x", "a, c, d"),
        ("Remove-Item -r -fo a; rm -ErrorAction SilentlyContinue b; rm -Confirm:$false c", "a, b, c"),
        ("Copy-Item -Dest b a; Copy-Item -Path c d", "b, d"),
        ("rm a,b; rm 'c',d.txt, \"e\"; rm -Path @('f', 'g')", "a, b, c, d.txt, e, f, g"),
        ("rm a -WhatIf; rm b -WhatIf:$false", "b"),
        ("rm `\n  -Path a `\r\n  -Force\r\nrm\tb # rm c", "a, b"),
    ]);
}

#[test]
fn strings_are_text() {
    check(&[
        ("@'\nrm x > y\n\n'it's'\n'@ | Set-Content a\nrm b", "a, b"),
        ("Set-Content a @\"\r\nrm $x \"y\"\r\n\"@\r\nSet-Content b @'\n'@\nrm c", "a, b, c"),
        ("$text=@'\nit's\n'@\nSet-Content -Value $text -Path a", "a"),
        ("rm 'it''s'; rm \"a`$b\"; rm c` d; rm '$e'; rm é", "it's, a$b, c d, $e, é"),
        ("echo \"$(echo \"a > b\") it's\"; <# rm x #> rm c", "c"),
        ("Get-Content a; echo 'rm b'; Select-String '>' c; ls | Remove-Item", ""),
        (r"rm Env:KEY; Remove-Item HKCU:\Software\x", ""),
    ]);
}

#[test]
fn paths_follow_the_location_and_the_variables() {
    check(&[
        (r"Set-Location d; rm a; cd ..\e; rm .\b; sl -Path /f; rm c", "d/a, e/b, /f/c"),
        ("Push-Location d; rm a; Pop-Location; rm b", "d/a, b"),
        ("cd $unknown; rm a; rm /b", "/b"),
        (r#"$D = 'd'; rm $d\a.txt; rm "$d/b"; rm "${d}c"; rm "$($d)\e"; rm ($d + '\f')"#, "d/a.txt, d/b, dc, d/e, d/f"),
        (r"$p = Join-Path $PWD 'a'; rm $p; rm (Join-Path (Get-Location).Path -ChildPath b)", "a, b"),
        (r"rm ~\a; rm $HOME\b; rm $env:USERPROFILE\c; rm $env:TEMP\d", "/home/me/a, /home/me/b, /home/me/c"),
        ("$all = 'a', 'b'; foreach ($f in $all) { rm \"$f.md\" }; rm $all", "a.md, b.md, a, b"),
        ("[string]$p = 'a'; rm $p", "a"),
        ("$p = 'a'; $p = Get-Thing; rm $p; rm \"$(Get-Date).log\"", ""),
        ("if (Test-Path a) { rm a } else { ni b }; try { rm c } catch {}; ls | % { rm d }", "a, b, c, d"),
        ("cd d; [IO.File]::WriteAllText('a', 'x'); [IO.File]::Delete((Resolve-Path b))", "a, d/b"),
    ]);
}

#[test]
fn programs_and_inner_shells_are_read_too() {
    check(&[
        (r"git checkout -- d\a && git.exe rm b; & 'C:\Git\git.exe' mv c e", "d/a, b, c, e"),
        ("@'\n*** Begin Patch\n*** Add File: a\n+x\n*** End Patch\n'@ | apply_patch", "a"),
        ("sed -i.bak s/x/y/ a; curl.exe -o b url", "a, b"),
        ("pwsh -NoProfile -Command 'cd d; rm a'; bash -lc 'rm b\\ c'; rm e", "d/a, b c, e"),
    ]);
}

#[test]
fn long_scripts_end_and_hide_no_plain_write() {
    let scripts = [
        format!("$a = 'x'; {}", "$a = \"$a$a\"; ".repeat(100)),
        format!("$a = 'x'; {}", "$a = $a, $a; ".repeat(100)),
        format!("$a = {}'x'", "'x' + ".repeat(5_000)),
        format!("{}x{}", "foreach ($a in 1, 2, 3, 4) { ".repeat(20), " }".repeat(20)),
        format!("{}x", "x | ".repeat(5_000)),
        format!("echo @'\n{}'@", "some text\n".repeat(200_000)),
    ];
    for script in scripts {
        assert_eq!(shown(writes(&format!("rm /a\n{script}\nrm '/b'"))), "/a, /b", "{}", &script[..40]);
    }
}

#[test]
fn a_script_that_is_too_costly_to_read_gives_no_partial_list() {
    let scripts = ["1;".repeat(140_000), format!("{}1{}", "(".repeat(5_000), ")".repeat(5_000))];
    // On a small stack, so that unbounded recursion would not go unnoticed.
    let run = move || scripts.map(|script| writes(&format!("rm /a\n{script}\nrm /b")));
    let results = std::thread::Builder::new().stack_size(512 << 10).spawn(run).unwrap().join().unwrap();
    assert_eq!(results, [Err(TooCostly), Err(TooCostly)]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_quoted_name_is_found(name in "[^/\\\\:.~\\p{C}]{1,20}") {
        prop_assert_eq!(shown(writes(&format!("Remove-Item '{}'", name.replace('\'', "''")))), name);
    }

    #[test]
    fn any_text_gives_clean_paths(script in r#"(rm |cd |cp |ren |pwsh -c |\$a|1>&|<#|\.\.|[ -/:;=>@`{}|\\~é\n]){0,40}"#) {
        for path in writes(&script).unwrap() {
            prop_assert!(path.has_root() && path.iter().all(|part| part != ".."));
        }
    }
}

//! Finding and redacting credentials. Every credential here is assembled at run time.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, Engine};
use fastrand::Rng;
use serde_json::{Value, json};

use patchgate_core::secrets::{KnownValue, MASK, Scanner, Stream, TextKind, filter};

const KNOWN: &str = "Kn0wn/v@l\"ue+'&<x>y?z~~";

fn scanner() -> Scanner {
    let patterns = vec![regex::bytes::Regex::new(r"^4\d{15}$").unwrap()];
    Scanner::new(&[KnownValue(KNOWN.into())], patterns).unwrap()
}

fn log(text: &str) -> String {
    scanner().redact_text(text, TextKind::Log)
}

fn cut(text: &str, max: usize) -> String {
    let mut out = Vec::new();
    filter(
        &scanner(),
        TextKind::Log,
        text.as_bytes(),
        &mut out,
        Some(max),
    )
    .unwrap();
    assert!(
        out.len() <= max,
        "{} bytes for a budget of {max}",
        out.len()
    );
    String::from_utf8(out).unwrap()
}

fn run_of(alphabet: &str, length: usize) -> String {
    let mut rng = Rng::with_seed(length as u64);
    (0..length)
        .map(|_| char::from(*rng.choice(alphabet.as_bytes()).unwrap()))
        .collect()
}

fn alnum(length: usize) -> String {
    run_of(
        "ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz0123456789",
        length,
    )
}

fn token() -> String {
    format!("gh{}_{}", 'p', alnum(36))
}

fn jwt() -> String {
    format!(
        "{}.{}.{}",
        BASE64_URL_SAFE.encode(r#"{"alg":"RS256" }  "#),
        alnum(200),
        alnum(86)
    )
}

fn key(label: &str) -> String {
    let dashes = "-".repeat(5);
    format!(
        "{dashes}BEGIN {label}{dashes}\n{}\n{}\n{}==\n{dashes}END {label}{dashes}",
        alnum(64),
        &alnum(65)[1..],
        alnum(10)
    )
}

fn strong() -> Vec<String> {
    let hex = |n| run_of("0123456789abcdef", n);
    let upper = |n| run_of("QPZRY9X8GF2TVDW0", n);
    let digits = |n| run_of("123456789", n);
    let simple = [
        ("gh|o_", 36),
        ("gh|s_", 36),
        ("github|_pat_", 82),
        ("sk-ant|-api03-", 95),
        ("sk-ant|-admin01-", 95),
        ("sk-ant|-oat01-", 40),
        ("sk-|proj-", 124),
        ("ya29|.", 30),
        ("ya29|.c.", 30),
        ("AB|SK", 109),
        ("bedrock-|api-key-", 60),
        ("gl|pat-", 20),
        ("np|m_", 36),
        ("pypi-|AgEIcHlwaS5vcmc", 50),
        ("h|f_", 34),
        ("sk_|live_", 24),
        ("hv|s.", 90),
    ];
    let mut all: Vec<_> = simple
        .iter()
        .map(|(prefix, length)| prefix.replace('|', "") + &alnum(*length))
        .collect();
    all.extend([
        token(),
        format!("gh{}_123456_{}", 's', jwt()),
        format!("sk-{}T3Blbk{}J{}", alnum(20), 'F', alnum(20)),
        format!("gl{}t-{}.{}", 'r', alnum(27), hex(9)),
        format!("xox{}-{}-{}-{}", 'b', digits(11), digits(12), alnum(24)),
        format!("rubygems_{}", hex(48)),
        format!("SG.{}.{}", alnum(22), alnum(43)),
        format!("dop_v1_{}", hex(64)),
        format!("AGE-SECRET-KEY-1{}", upper(58)),
    ]);
    all.extend(
        [
            "PRIVATE KEY",
            "RSA PRIVATE KEY",
            "ENCRYPTED PRIVATE KEY",
            "OPENSSH PRIVATE KEY",
            "PGP PRIVATE KEY BLOCK",
        ]
        .map(key),
    );
    all
}

#[test]
fn strong_shapes_are_masked_whole_in_every_mode() {
    let scanner = scanner();
    for secret in strong() {
        for kind in [TextKind::Log, TextKind::Source] {
            assert_eq!(
                scanner.redact_text(&format!("a ({secret}) b\n"), kind),
                format!("a ({MASK}) b\n"),
                "{kind:?} {secret}"
            );
        }
        let spans = scanner.find(format!("x = {secret};").as_bytes(), TextKind::Patch);
        assert_eq!(
            spans
                .iter()
                .map(|span| span.range.clone())
                .collect::<Vec<_>>(),
            vec![4..4 + secret.len(); 1],
            "{secret}"
        );
    }
    let aws = format!("aws_secret_access_key = {}", alnum(40));
    assert_eq!(
        (
            scanner.find(aws.as_bytes(), TextKind::Patch).len(),
            log(&aws)
        ),
        (1, format!("aws_secret_access_key = {MASK}"))
    );
}

#[test]
fn weaker_shapes_are_masked_but_refuse_nothing() {
    let scanner = scanner();
    let prefixed = [
        format!("AK{}A{}", 'I', run_of("ABC234", 16)),
        format!("AI{}a{}", 'z', alnum(35)),
        format!("sk_{}_{}", "test", alnum(10)),
        format!("sk-{}", alnum(20)),
    ];
    for text in &prefixed {
        assert_eq!(
            (
                scanner.redact_text(text, TextKind::Source),
                scanner.find(text.as_bytes(), TextKind::Patch)
            ),
            (MASK.into(), vec![])
        );
    }
    for (form, value) in [
        ("got {}.", jwt()),
        ("> Authorization: Basic {}", "dTpw".into()),
        ("curl -H 'X-Api-Key: {}' x", "abc123def".into()),
        ("using Bearer {} now", alnum(30)),
        ("postgres://app:{}@db/x", "p@ss".into()),
        ("DB_PASSWORD={} next", "x".into()),
        ("password: {}", "swordfish".into()),
        ("GET /?access_token={}&page=2", "abc".into()),
        ("{'secret': '{}', 'n': 1}", "two words".into()),
        ("password=b\"{}\" x", "a1".into()),
        ("password='{}' x", "a\"b".into()),
        ("password: \"{}\" x", "a\\\"b".into()),
        ("Authorization: ApiKey {}", "abc".into()),
        ("SECRET_KEY_BASE={}", "abc".into()),
        ("\x1b[34m\"password\"\x1b[0m: \x1b[32m\"{}\"", "abc".into()),
        ("tool --token {} -v", "abc12345".into()),
        ("api_key: str | None = \"{}\"", "abc".into()),
        ("const API_KEY: &'static str = \"{}\";", "abc".into()),
        ("password: {} user = \"bob\"", "swordfish".into()),
        ("secrets = [\"{}\"] # x", "abc".into()),
        (
            "a 5\" disk {\"secrets\": [\"{}\"], \"n\": [\"x\"]}",
            "abc\", \"def".into(),
        ),
    ] {
        let text = form.replacen("{}", &value, 1);
        assert_eq!(log(&text), form.replacen("{}", MASK, 1));
        assert_eq!(
            (
                scanner.redact_text(&text, TextKind::Source),
                scanner.find(text.as_bytes(), TextKind::Patch)
            ),
            (text.clone(), vec![])
        );
    }
}

#[test]
fn ordinary_text_comes_out_byte_for_byte() {
    let dashes = "-".repeat(5);
    let text = format!(
        "commit {} npm_config_registry task-runner-for-everything-here sk-learn-pipeline-example hf_hub_download\r\n\
         PWD=/home/x token: ${{{{ secrets.X }}}} id-token: write unexpected token: foo let token = next(); password: String,\n\
         {{ \"max_tokens\" : 5,\"next_page_token\":\"abc\" , \"key\": \"\\u00e9\\/\", \"n\": 1.50e3, \"password\": null, \"secret\": \"\" }}\n\
         [INFO] 5\" disk {{unclosed [1, \"x https://host:8080/a@b\n{dashes}BEGIN PRIVATE KEY{dashes}\n\x1b[31mno final newline",
        run_of("0123456789abcdef", 40)
    );
    assert_eq!(log(&text), text);
    let more = "unexpected token: \"foo\" f(password=password) http://h:3000?u=a@b.c sk-fading-circle-wrapper-2xl test_password: PASSED";
    assert_eq!(log(more), more);
    let mention = format!(
        "if line == '{dashes}BEGIN PRIVATE KEY{dashes}':\n# {}\ngl{}-YOUR_PERSONAL_ACCESS_TOKEN",
        "=".repeat(80),
        "pat"
    );
    assert_eq!(scanner().find(mention.as_bytes(), TextKind::Patch), []);
    let large = [
        json!({ "image": "Ab+/".repeat(5 << 20), "after": 1 }).to_string(),
        "word ".repeat(4 << 20),
        json!(vec!["item"; 2 << 20]).to_string(),
    ];
    for text in large {
        assert!(log(&text) == text);
    }
    assert_eq!(
        scanner().find(
            format!("gh{}_{}", 'p', "x".repeat(36)).as_bytes(),
            TextKind::Patch
        ),
        []
    );
}

#[test]
fn a_known_value_is_found_in_its_encodings() {
    let quoted = |text: &str| json!(text).to_string();
    let hex = patchgate_core::text::hex(KNOWN.as_bytes());
    let mut forms = vec![
        KNOWN.into(),
        quoted(KNOWN),
        quoted(&quoted(KNOWN)),
        KNOWN.replace('\'', "''"),
        hex.to_uppercase(),
        hex,
        "Kn0wn%2Fv%40l%22ue%2B%27%26%3Cx%3Ey%3Fz~~".into(),
        "Kn0wn/v@l&quot;ue+&apos;&amp;&lt;x&gt;y?z~~".into(),
    ];
    for before in 0..60 {
        let bytes = format!("{}{KNOWN} and more", "-".repeat(before));
        let wrapped = BASE64_STANDARD
            .encode(&bytes)
            .as_bytes()
            .chunks(76)
            .map(String::from_utf8_lossy)
            .collect::<Vec<_>>()
            .join("\n");
        forms.extend([BASE64_URL_SAFE.encode(&bytes), wrapped]);
    }
    let scanner = scanner();
    for form in forms {
        assert!(
            scanner
                .find(form.as_bytes(), TextKind::Patch)
                .iter()
                .any(|span| span.known),
            "{form}"
        );
        let masked = in_pieces(&scanner, form.as_bytes(), 1);
        assert!(
            masked.contains(MASK) && masked.len() + 20 < form.len() + 2 * MASK.len(),
            "{form} became {masked}"
        );
    }
    let lines = Scanner::new(
        &[KnownValue("first line of it\n  second line of it\n".into())],
        Vec::new(),
    )
    .unwrap();
    assert_eq!(
        lines.redact_text("> second line of it!", TextKind::Log),
        format!("> {MASK}!")
    );
}

/// `value` as JSON held in a string, `depth` times over.
fn nested(value: Value, depth: usize) -> String {
    (0..depth).fold(value.to_string(), |text, _| {
        json!({ "content": [{ "type": "text", "text": text }] }).to_string()
    })
}

fn unnested(text: &str, depth: usize) -> Value {
    let parse = |text: &str| {
        serde_json::from_str::<Value>(text).unwrap_or_else(|error| panic!("{error}: {text}"))
    };
    (0..depth).fold(parse(text), |value, _| {
        parse(value["content"][0]["text"].as_str().unwrap())
    })
}

#[test]
fn a_sensitive_key_governs_all_beneath_it_at_every_depth_and_budget() {
    for name in [
        "api_key",
        "apikey",
        "password",
        "secret",
        "pwd",
        "passwd",
        "aws_secret",
        "aws_access",
        "clientSecret",
    ] {
        for depth in 0..5 {
            let document = |a: Value, b: Value| json!({ "before": "kept", name: [a, { "inner": b, "flag": true }], "then": [1, "kept"] });
            let text = nested(document("hunter\"2".into(), 987_654_321.into()), depth);
            assert_eq!(
                unnested(&log(&text), depth),
                document(MASK.into(), MASK.into())
            );
            for max in (64..text.len() + 40).step_by(37) {
                let short = cut(&text, max);
                assert!(
                    !short.contains("hunter") && !short.contains("987") && !short.contains("\"\""),
                    "{short}"
                );
                assert_valid_at_every_level(&serde_json::from_str(&short).expect(&short));
            }
        }
    }
    assert_eq!(
        log("{\n \"password\"\n : [\n  1,\n  \"a\"\n ],\n \"n\": 2\n}"),
        format!("{{\n \"password\"\n : [\n  \"{MASK}\",\n  \"{MASK}\"\n ],\n \"n\": 2\n}}")
    );
}

fn assert_valid_at_every_level(value: &Value) {
    match value {
        Value::String(text) if text.starts_with('{') => {
            assert_valid_at_every_level(&serde_json::from_str(text).expect(text))
        }
        Value::Array(items) => items.iter().for_each(assert_valid_at_every_level),
        Value::Object(fields) => fields.values().for_each(assert_valid_at_every_level),
        _ => {}
    }
}

#[test]
fn a_mask_takes_no_quote_or_backslash_and_both_copies_of_data_agree() {
    let data = json!({ "url": "https://x/?token=abc", "card": 4_111_111_111_111_111_u64, "note": "password=a\nnext", "key": key("PRIVATE KEY") });
    let masked = json!({ "url": format!("https://x/?token={MASK}"), "card": MASK, "note": format!("password={MASK}\nnext"), "key": MASK });
    let both = |data: &Value| json!({ "structured": data, "text": data.to_string() });
    assert_eq!(
        serde_json::from_str::<Value>(&log(&both(&data).to_string())).unwrap(),
        both(&masked)
    );
}

#[test]
fn json_lines_keep_their_order_and_endings_and_broken_ones_are_scanned() {
    let t = token();
    let text = [
        format!("{{\"a\":1,\"a\":\"{t}\"}}\r\n{{\"{t}\":1}}\n{{\"cut\":\"{t}\n").as_bytes(),
        b"\xff\xfe ",
        format!("{t}\nat 12:00 body={{\"pwd\":[7]}}\n").as_bytes(),
    ]
    .concat();
    let expected = String::from_utf8_lossy(&text)
        .replace(&t, MASK)
        .replace('7', &format!("\"{MASK}\""));
    assert_eq!(
        String::from_utf8_lossy(&scanner().redact(&text, TextKind::Log)),
        expected
    );
}

fn in_pieces(scanner: &Scanner, text: &[u8], size: usize) -> String {
    let mut stream = Stream::new(scanner, TextKind::Log);
    let mut out = Vec::new();
    text.chunks(size)
        .for_each(|piece| stream.push(piece, &mut out));
    stream.finish(&mut out);
    String::from_utf8(out).unwrap()
}

#[test]
fn escapes_colours_and_reads_hide_nothing() {
    let scanner = scanner();
    let t = token();
    let npm = format!("np{}_{}", 'm', alnum(36));
    assert_eq!(
        log(&format!("a\\n{npm} \x1b[1;31m{npm}")),
        format!("a\\n{MASK} \x1b[1;31m{MASK}")
    );
    assert_eq!(
        log(&format!("[\"\\u0067{}\\u005f{}\"]", &t[1..3], &t[4..])),
        format!("[\"{MASK}\"]")
    );
    assert_eq!(
        log(&format!("\x1b[1m{}\x1b[m\x1b[K{}\x1b[0m", &t[..4], &t[4..])),
        format!("\x1b[1m{MASK}\x1b[0m")
    );
    let prefixed: String = key("EC PRIVATE KEY")
        .lines()
        .map(|line| format!("12:00:01 | {line}\n"))
        .collect();
    let unclosed = key("PRIVATE KEY").rsplit_once('\n').unwrap().0.to_owned();
    let text = format!("{t}\n{prefixed}between\n{unclosed}\nafter this\n");
    for size in [1, 7, 64, 4096] {
        assert_eq!(
            in_pieces(&scanner, text.as_bytes(), size),
            format!("{MASK}\n12:00:01 | {MASK}\nbetween\n{MASK}\nafter this\n"),
            "{size}"
        );
    }
    // In a line longer than the window, and in a string that is.
    let line = format!("{t} ").repeat(250_000);
    assert!(
        log(&line) == format!("{MASK} ").repeat(250_000)
            && log(&format!("[\"{line}\"]")) == format!("[\"{}\"]", log(&line))
    );
}

#[test]
fn a_yaml_block_is_masked_down_to_its_last_line() {
    let form = "- password: |\n    {}\n  user: bob\ntoken: >-\r\n {}\r\nsecret: |\nkey_base: |\n  shown\nsecrets: |\n  ${{ x }}\nend";
    let text = form.replace("{}", "one \"1\"\n\n     two");
    let masked = form.replace("{}", MASK);
    for size in [1, 7, 4096] {
        assert_eq!(
            in_pieces(&scanner(), text.as_bytes(), size),
            masked,
            "{size}"
        );
    }
    assert_eq!(log(&json!([text]).to_string()), json!([masked]).to_string());
    assert_eq!(scanner().redact_text(&text, TextKind::Source), text);
}

#[test]
fn a_list_or_a_block_hides_no_name_inside_it() {
    let filler = "\"item\", ".repeat(50);
    let aws = format!("aws_secret_access_key={}", alnum(40));
    assert_eq!(
        scanner()
            .find(
                format!("secrets = [{filler}\"{aws}\"]").as_bytes(),
                TextKind::Patch
            )
            .len(),
        1
    );
    for text in [
        format!("secrets = [\"$X\", {filler}\"pwd=hunter2\"]"),
        "secrets: |\n  $X\n  pwd=hunter2\nend".into(),
    ] {
        assert!(!log(&text).contains("hunter2"), "{text}");
    }
}

#[test]
fn what_cannot_be_scanned_is_withheld() {
    let too_deep = log(&nested(json!({ "plain": "buried" }), 12));
    assert!(!too_deep.contains("buried") && serde_json::from_str::<Value>(&too_deep).is_ok());
    assert_eq!(
        log("{\"password\": [oops hunter2]}\nnext"),
        format!("{{\"password\": [{MASK}\nnext")
    );
    let endless =
        log(&json!({ "text": json!({ "password": vec!["hunter2"; 1 << 20] }).to_string(), "z": "kept" }).to_string());
    assert!(!endless.contains("hunter") && endless.ends_with(" bytes withheld]\",\"z\":\"kept\"}"));
}

#[test]
fn the_budget_counts_emitted_bytes_after_redaction() {
    for max in 40..90 {
        assert!(
            !cut(
                &format!("0123456789 {} {}", token(), "tail ".repeat(20)),
                max
            )
            .contains(&token()[..6])
        );
    }
    let keys: Value = (0..30)
        .map(|n| {
            if n < 25 {
                key("PRIVATE KEY")
            } else {
                format!("harmless {n}")
            }
        })
        .collect();
    assert!(cut(&keys.to_string(), 1000).ends_with("\"harmless 29\"]"));
    assert!(cut(&keys.to_string(), 200).ends_with(" bytes dropped]\"]"));

    let grows = json!({ "a": "x".repeat(275), "password": "p" }).to_string();
    assert_eq!(grows.len(), 298);
    assert!(
        serde_json::from_str::<Value>(&cut(&grows, 300))
            .unwrap()
            .to_string()
            .contains("bytes dropped")
    );

    let text = "line\n".repeat(100_000);
    let short = cut(&text, 1000);
    let (kept, marker) = short.rsplit_once('[').unwrap();
    let dropped: usize = marker.split(' ').next().unwrap().parse().unwrap();
    assert!(
        kept.len() > 950
            && text.starts_with(&kept[..kept.len() - 1])
            && (kept.len() + dropped).abs_diff(text.len()) <= 1
    );
    for line in cut(&"{\"n\":[1,2,3]}\n".repeat(99), 200).lines() {
        serde_json::from_str::<Value>(line).expect(line);
    }
}

#[test]
fn scanning_stops_with_the_budget() {
    /// Counts the reads that are scanned: the rest is only counted, in reads of another size.
    struct Leaf(std::io::Cursor<String>, usize);
    impl std::io::Read for Leaf {
        fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
            self.1 += usize::from(buffer.len() == 64 << 10);
            self.0.read(buffer)
        }
    }
    let mut leaf = Leaf(
        std::io::Cursor::new(json!({ "text": "word ".repeat(4 << 20) }).to_string()),
        0,
    );
    let mut out = Vec::new();
    filter(&scanner(), TextKind::Log, &mut leaf, &mut out, Some(300)).unwrap();
    assert!((1..=3).contains(&leaf.1), "{} reads", leaf.1);
    assert!(
        serde_json::from_slice::<Value>(&out).unwrap()["text"]
            .as_str()
            .unwrap()
            .starts_with("word word")
    );
}

fn random_value(rng: &mut Rng, depth: usize, planted: &[String]) -> Value {
    let children = |rng: &mut Rng| {
        (0..rng.usize(..4))
            .map(|_| random_value(rng, depth + 1, planted))
            .collect::<Vec<_>>()
    };
    match rng.u8(..if depth < 4 { 7 } else { 4 }) {
        0 => rng.i32(..).into(),
        1 | 2 => (0..rng.usize(1..6))
            .map(|_| {
                rng.choice([
                    "é",
                    "\"",
                    "\\",
                    "\n",
                    " word ",
                    "[",
                    "}",
                    ":",
                    "😀",
                    "https://a/b",
                ])
                .unwrap()
            })
            .collect::<String>()
            .into(),
        3 => rng
            .choice(planted)
            .map_or(Value::Null, |secret| format!("see\n{secret} \"x\"").into()),
        4 => children(rng).into(),
        5 => children(rng)
            .into_iter()
            .enumerate()
            .map(|(n, child)| (format!("field{n}"), child))
            .collect(),
        _ => json!({ "body": children(rng) }).to_string().into(),
    }
}

#[test]
fn random_documents_lose_every_secret_and_nothing_else() {
    let scanner = scanner();
    let secrets = [strong(), vec![jwt(), KNOWN.into()]].concat();
    for seed in 0..600 {
        let rng = &mut Rng::with_seed(seed);
        let harmless = format!("{:#}", random_value(rng, 0, &[]));
        assert_eq!(scanner.redact_text(&harmless, TextKind::Log), harmless);

        let text = json!([
            random_value(rng, 0, &secrets),
            random_value(rng, 0, &secrets)
        ])
        .to_string();
        let masked = scanner.redact_text(&text, TextKind::Log);
        assert_valid_at_every_level(&serde_json::from_str(&masked).expect(&masked));
        for secret in &secrets {
            let middle = secret.lines().nth(1).unwrap_or(secret);
            assert!(
                !masked.contains(&middle[middle.len() - 5..]),
                "seed {seed}: {masked}"
            );
        }
        // Nothing is left for the plain scan, or for a second pass, or depends on how it was read.
        assert_eq!(
            scanner.find(masked.as_bytes(), TextKind::Log),
            [],
            "seed {seed}"
        );
        assert_eq!(
            (
                &scanner.redact_text(&masked, TextKind::Log),
                &in_pieces(&scanner, text.as_bytes(), 5)
            ),
            (&masked, &masked)
        );
        let mut short = Vec::new();
        filter(
            &scanner,
            TextKind::Log,
            text.as_bytes(),
            &mut short,
            Some(rng.usize(40..400)),
        )
        .unwrap();
        assert_valid_at_every_level(
            &serde_json::from_slice(&short)
                .unwrap_or_else(|_| panic!("seed {seed}: {}", String::from_utf8_lossy(&short))),
        );
    }
}

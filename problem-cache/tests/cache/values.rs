//! When two problems are the same, and how they are spelled.

use std::collections::HashMap;

use gpu_problem_cache::{Device, Digest, Entry, Error, Key, Solution};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

fn spelled(problem: &str) -> String {
    Key::with_json("op", problem).unwrap().problem_json().to_owned()
}

#[test]
fn canonical_spelling_is_migraphxs() {
    for (given, canonical) in [
        (" { \"b\" : [ 1 , 2 ] ,\r\n\t\"a\" : { } } ", r#"{"a":{},"b":[1,2]}"#),
        (r#"{"a":1,"b":2,"a":3}"#, r#"{"a":3,"b":2}"#),
        (r#"{"a b":1,"a":2}"#, r#"{"a":2,"a b":1}"#),
        (r#""\u00b5\/\u0009\u0000\u001F\ud83d\ude00""#, "\"µ/\\t\\u0000\\u001f😀\""),
        (
            "[1.00,1e0,0.00001,1E15,1e21,1e14,0.0001,1.5e-300]",
            "[1.0,1.0,1e-05,1e+15,1e+21,100000000000000.0,0.0001,1.5e-300]",
        ),
        ("[-0,-0.0,0e0]", "[0,0.0,0.0]"),
        ("\u{feff}true", "true"),
    ] {
        assert_eq!(spelled(given), canonical);
    }
}

#[test]
fn types_matter_but_signedness_and_member_order_do_not() {
    #[derive(Serialize)]
    struct Problem {
        n: i8,
        m: u64,
    }
    let key = |problem: &dyn Fn() -> Value| Key::new("op", &problem()).unwrap();
    let typed = Key::new("op", &Problem { n: 1, m: 2 }).unwrap();
    assert_eq!(typed, Key::new("op", &HashMap::from([("m", 2i64), ("n", 1)])).unwrap());
    assert_ne!(typed, key(&|| json!({"n": 1.0, "m": 2})));
    assert_ne!(key(&|| json!([])), key(&|| json!({})));
    assert_ne!(key(&|| json!([1, 2])), key(&|| json!([2, 1])));
}

#[test]
fn integers_past_64_bits_keep_their_digits() {
    let big = 1_u128 << 64;
    for number in [big, big + 1, u128::MAX] {
        let stored = format!(r#"{{"problem":{number},"name":"op","vram_bytes":1}}"#);
        for key in [Key::new("op", &number), Key::with_json("op", &number.to_string()), Key::parse(stored.as_bytes())] {
            assert_eq!(key.unwrap().problem_json(), number.to_string());
        }
        assert_eq!(Solution::new(&Solution::new(&number).unwrap()).unwrap().to::<u128>().unwrap(), number);
    }
    assert_eq!(spelled("-9223372036854775809"), "-9223372036854775809");
}

#[test]
fn every_shape_of_serde_is_spelled_as_serde_jsons_text_would_be() {
    #[derive(Serialize)]
    struct Unit;
    #[derive(Serialize)]
    struct Pair(char, Option<u8>);
    #[derive(Serialize)]
    enum Kind {
        Unit,
        Newtype(Unit),
        Tuple(f64, Pair),
        Struct { z: (), a: [u8; 0] },
    }
    let kinds = [Kind::Unit, Kind::Newtype(Unit), Kind::Tuple(-0.0, Pair('"', None)), Kind::Struct { z: (), a: [] }];
    let raw = serde_json::value::RawValue::from_string(r#"{ "b": 1e0, "a": 2 }"#.into()).unwrap();
    let value = (kinds, HashMap::from([(10, "µ\u{1}"), (-9, "")]), HashMap::from([(true, raw)]));
    assert_eq!(Key::new("op", &value).unwrap().problem_json(), spelled(&serde_json::to_string(&value).unwrap()));
    assert!(Key::new("op", &HashMap::from([((1, 2), 3)])).is_err());
    let nested = |depth| Key::new("op", &(0..depth).fold(json!(1), |inner, _| json!([inner])));
    assert!(nested(100).is_ok() && nested(101).is_err());
}

#[test]
fn single_floats_and_binary_take_migraphxs_forms() {
    struct Binary;
    impl Serialize for Binary {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.serialize_bytes(&[1, 255])
        }
    }
    assert_eq!(
        Solution::new(&(0.1f32, Binary, -0.0)).unwrap().as_json(),
        r#"[0.10000000149011612,{"bytes":[1,255]},-0.0]"#
    );
}

#[test]
fn floats_that_json_cannot_hold_are_refused_not_turned_into_null() {
    assert!(Key::new("pad", &HashMap::from([("value", Some(f32::NEG_INFINITY))])).is_err());
    assert!(Solution::new(&[f64::NAN]).is_err());
    assert_eq!(Key::new("pad", &[None, Some(1.5)]).unwrap().problem_json(), "[null,1.5]");
}

#[test]
fn null_is_not_a_solution() {
    assert!(matches!(Entry::new(&None::<u8>), Err(Error::NullSolution)));
    assert!(matches!(Solution::parse(b" null "), Err(Error::NullSolution)));
}

#[test]
fn name_and_problem_come_back_whatever_the_name_holds() {
    for name in ["", "a,", "\",\"problem\":1", "\\"] {
        let key = Key::new(name, &json!({"problem": 1})).unwrap();
        assert_eq!((key.name().as_str(), key.problem_json()), (name, r#"{"problem":1}"#));
    }
    assert!(Key::with_json("op", r#"1,"name":"other""#).is_err());
}

#[test]
fn nesting_is_limited_to_a_hundred_levels() {
    let nested = |depth| Key::with_json("op", &("[".repeat(depth) + &"]".repeat(depth)));
    assert!(nested(100).is_ok());
    for depth in [101, 1_000_000] {
        assert!(nested(depth).unwrap_err().to_string().contains("more than 100 levels"));
    }
}

#[test]
fn device_is_name_cus_and_wave() {
    let device: Device = "gfx942:sramecc+:xnack-/304/64".parse().unwrap();
    let stored = r#"{"cu_count":304,"device_name":"gfx942:sramecc+:xnack-","gfx_name":"gfx942","wavefront_size":64}"#;
    assert_eq!(device.as_json(), stored);
    assert_ne!(Device::parse(stored.replace("\"gfx942\"", "\"gfx940\"").as_bytes()).unwrap(), device);
    for text in ["*", "/0/0", "gfx942:*/304/64"] {
        assert_eq!(text.parse::<Device>().unwrap().to_string(), text);
    }
    for text in ["", "gfx942", "gfx942/304", "gfx942/-1/64", "gfx942/1/64/2"] {
        assert!(text.parse::<Device>().unwrap_err().to_string().contains("NAME/CUS/WAVE"));
    }
}

#[test]
fn digest_is_xxh3_128_of_terminated_parts() {
    assert_eq!(Digest::of::<&str>(&[]).to_string(), "99aa06d3014798d86001c324468d497f");
    assert_eq!(Digest::of(&["a", "b"]), Digest::of(&["a\0b"]));
}

fn random_text(random: &mut fastrand::Rng, depth: u32) -> String {
    let string = |random: &mut fastrand::Rng| {
        let pieces = ["a", "b", "long piece ", "µ", "#", "]", r"\\", r#"\""#, r"\t", r"\u0061", r"\/", "\u{7f}"];
        format!("\"{}\"", (0..random.u32(..4)).map(|_| random.choice(pieces).unwrap()).collect::<String>())
    };
    let text = match random.u32(..if depth == 0 { 4 } else { 7 }) {
        0 => string(random),
        1 => (random.i64(..) >> random.u32(..64)).to_string(),
        2 => format!("{}.{}e{}", random.i8(..), random.u32(..), random.i32(-30..30)),
        3 => random.choice(["true", "false", "null"]).unwrap().to_owned(),
        4 => {
            format!("[{}]", (0..random.u32(..4)).map(|_| random_text(random, depth - 1)).collect::<Vec<_>>().join(","))
        }
        _ => {
            let members =
                (0..random.u32(..5)).map(|_| format!("{}:{}", string(random), random_text(random, depth - 1)));
            format!("{{{}}}", members.collect::<Vec<_>>().join(","))
        }
    };
    format!("{}{text}{}", " ".repeat(random.usize(..20)), random.choice(["", "\n", "\t\r"]).unwrap())
}

#[test]
fn any_text_reads_as_serde_json_reads_it() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut accepted, mut refused) = (0, 0);
    for _ in 0..10_000 {
        let mut text = format!("[{}]", random_text(&mut random, 3)).into_bytes();
        if random.bool() {
            let at = random.usize(..text.len());
            text[at] = random.choice(*b"\"\\,:[]{}1.e \n\xff").unwrap();
        }
        let shown = String::from_utf8_lossy(&text);
        match (Solution::parse(&text), serde_json::from_slice::<Value>(&text)) {
            (Ok(ours), Ok(theirs)) => {
                assert_eq!(ours.to::<Value>().unwrap(), theirs, "{shown}");
                // A `Value` rounds an integer past 64 bits.
                let words = ours.as_json().split(|letter: char| !letter.is_ascii_digit() && letter != '-');
                if words.filter_map(|word| word.parse::<i128>().ok()).all(|it| i64::try_from(it).is_ok()) {
                    assert_eq!(ours, Solution::new(&theirs).unwrap(), "one spelling for {shown}");
                }
                accepted += 1;
            }
            (Err(_), Err(_)) => refused += 1,
            (ours, theirs) => panic!("{shown}: {ours:?} against {theirs:?}"),
        }
    }
    assert!(accepted > 5000 && refused > 2000, "{accepted} accepted, {refused} refused");
}

//! Values survive the host's layout, and the small types do their sums right.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;
use std::time::Duration;
use weir::testing::collect;
use weir::{Change, Context, Date, Decimal, Instant, Out, Param, Row, TimeOfDay, Timer, Timestamp, Value};

fn crosses<'a, T: Value<'a> + Clone + Debug + PartialEq>(value: T) {
    // Twice, so that a wrong size shows in the second.
    let rows = vec![value.clone(), value];
    assert_eq!(collect(|out| out.extend(rows.clone())), Ok(rows));
}

#[derive(Row, Clone, Debug, PartialEq)]
pub(crate) struct Generic<'text, T: Clone = i8, const SCALE: u32 = 2>
where
    T: Debug,
{
    /// A comment is an attribute too.
    pub(crate) r#type: &'text str,
    #[weir(rename = "a\"b", metadata = "offset")]
    pub pairs: BTreeMap<u8, (T, Option<T>)>,
    price: Decimal<10, SCALE>,
}

#[derive(Row, Clone, Debug, PartialEq)]
struct Id(pub u64);

#[derive(Row, Clone, Debug, PartialEq)]
struct Pair(pub (i8, i8), pub(crate) Id);

#[derive(Row, Clone, Debug, PartialEq)]
struct Nothing;

#[test]
fn values_cross_unchanged() {
    crosses((true, i8::MIN, i16::MIN, i32::MIN, i64::MIN, -0.5f32));
    crosses((u8::MAX, u16::MAX, u32::MAX, u64::MAX, f64::MAX, ()));
    crosses(("é", String::from("owned"), Cow::from("lent"), Cow::from(String::from("given")), "", &b"\xff"[..]));
    crosses((vec![0u8, 255], vec![vec![Some("a".to_string()), None], vec![]], Some(Pair((1, 2), Id(3)))));
    crosses((Date::from_days(-1), TimeOfDay::from_micros(1), Timestamp::from_micros(-2), Instant::from_micros(3)));
    crosses(vec![Change::Insert, Change::UpdateBefore, Change::UpdateAfter, Change::Delete]);
    crosses((HashMap::from([("b", vec![1.5]), ("a", vec![])]), Nothing, Decimal::<38, 0>::from_digits(-1 << 100)));
    crosses(Generic::<i8> { r#type: "t", pairs: [(1, (2, None))].into(), price: (-7).into() });
}

#[test]
fn a_skipped_field_comes_back_as_its_default() {
    #[derive(Row)]
    struct Cached {
        #[weir(skip)]
        function: Option<fn(u8, u8) -> u8>,
        kept: i32,
    }
    let rows = collect(|out| out.emit(Cached { function: Some(u8::max), kept: 7 })).unwrap();
    assert!(rows[0].function.is_none() && rows[0].kept == 7);
}

#[test]
fn an_error_discards_the_rows() {
    fn numbers(line: &str, out: &mut Out<i64>) -> weir::Result {
        line.split(' ').try_for_each(|word| {
            out.emit(word.parse()?);
            Ok(())
        })
    }
    assert_eq!(collect(|out| numbers("1 2", out)), Ok(vec![1, 2]));
    assert_eq!(collect(|out| numbers("1 x", out)), Err("invalid digit found in string".into()));
}

#[test]
fn a_context_holds_state_timers_and_items() {
    let at = Instant::from_millis(5);
    let mut context = Context::<_, i64, String>::new("key");
    assert_eq!((context.state(), context.watermark()), (None, None));
    *context.at(at).update() += 2;
    context.append("a".into());
    context.append("b".into());
    for timer in [Timer::Event(at), Timer::Clock(at), Timer::Event(at + Duration::from_micros(1))] {
        context.set_timer(timer);
    }
    context.delete_timer(Timer::Clock(at));
    assert_eq!((context.time(), context.items()), (at, vec!["a".into(), "b".into()]));
    assert_eq!((context.clear(), context.items(), context.timers()), (Some(2), vec![], &[Timer::Event(at)][..]));
}

fn decimal<const P: u32, const S: u32>(text: &str) -> Decimal<P, S> {
    text.parse().unwrap()
}

#[test]
fn decimals_round_half_up() {
    for (text, want) in [("1.005", "1.01"), ("-1.005", "-1.01"), ("1.0049", "1.00"), ("+.5", "0.50"), ("-7", "-7.00")] {
        assert_eq!(decimal::<5, 2>(text).to_string(), want);
        assert_eq!(decimal::<38, 18>(text).cast::<5, 2>().to_string(), want);
    }
    for text in ["", "-", ".", "1e3", "1.2.3", "--1", "1000", "999.995", &"9".repeat(50)] {
        assert!(text.parse::<Decimal<5, 2>>().is_err(), "{text}");
    }
    assert_eq!(decimal::<5, 2>("-2") / decimal::<1, 0>("3"), decimal("-0.67"));
    assert_eq!(decimal::<5, 2>("0.1") + decimal("0.2") - decimal("1"), decimal("-0.7"));
}

#[test]
fn products_may_pass_128_bits() {
    let (a, b) =
        (decimal::<38, 18>("123456789.123456789123456789"), decimal::<38, 18>("-987654321.987654321987654321"));
    assert_eq!((a * b).to_string(), "-121932631356500531.591068431581771069");
    assert_eq!((b / a).to_string(), "-8.000000072900000663");
}

#[test]
#[should_panic(expected = "does not fit in DECIMAL(38, 0)")]
fn a_decimal_that_overflows_panics() {
    let largest = decimal::<38, 0>(&"9".repeat(38));
    _ = largest + largest;
}

#[test]
fn dates_follow_the_calendar() {
    let (mut want, first) = ((1599, 1, 1), Date::from_ymd(1599, 1, 1).unwrap());
    for date in (first.days()..160_000).map(Date::from_days) {
        let (year, month, day) = want;
        assert_eq!((date.ymd(), Date::from_ymd(year, month, day)), (want, Some(date)));
        let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        let length = [31, 28 + u32::from(is_leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month as usize - 1];
        assert_eq!(Date::from_ymd(year, month, length + 1), None);
        want = if day < length { (year, month, day + 1) } else { (year + i32::from(month == 12), month % 12 + 1, 1) };
    }
    assert_eq!(Date::from_days(0).ymd(), (1970, 1, 1));
    let before = Timestamp::from_micros(-1);
    assert_eq!((before.date().ymd(), before.date().at(before.time_of_day())), ((1969, 12, 31), before));
}

#[test]
fn durations_are_spelled_as_on_the_command_line() {
    for (text, millis, spelled) in [("0", 0, "0s"), ("1h30m", 5_400_000, "90m"), ("1.5s", 1500, "1500ms")] {
        assert_eq!(Duration::parse(text), Some(Duration::from_millis(millis)));
        assert_eq!(Duration::from_millis(millis).spell(), spelled);
    }
    for text in ["", "5", "s", "-1s", "1d", "1s5", "1.2.3s", "99999999999h"] {
        assert_eq!(Duration::parse(text), None, "{text}");
    }
}

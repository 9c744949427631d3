//! The standard library judges `weir::words`.

#[test]
fn words_are_those_of_split_whitespace() {
    let mut seed = 1u64;
    let mut below = |n: usize| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) as usize % n
    };
    let rare: Vec<char> = ('\0'..='\u{7f}').chain("é日\u{85}\u{a0}\u{2003}\u{3000}".chars()).collect();
    for _ in 0..20_000 {
        let (spacing, rarity) = (1 + below(80), 1 + below(30));
        let pick = |_| match (below(rarity), below(spacing)) {
            (0, _) => rare[below(rare.len())],
            (_, 0) => ' ',
            _ => 'x',
        };
        let length = (spacing * 7 + rarity) % 200;
        let text: String = (0..length).map(pick).collect();
        assert!(weir::words(&text).eq(text.split_whitespace()), "{text:?}");
    }
}

//! The order of keys: punctuation, then numbers by value, then letters.

/// Sorts as go-yaml sorts keys. The order is not transitive for every set of keys, on which the standard sorts may panic.
pub fn sort_by_key<T>(entries: &mut [&T], key: impl Fn(&T) -> &str + Copy) {
    if entries.len() <= 12 {
        for next in 1..entries.len() {
            let mut place = next;
            while place > 0 && precedes(key(entries[place]), key(entries[place - 1])) {
                entries.swap(place, place - 1);
                place -= 1;
            }
        }
        return;
    }
    let middle = entries.len() / 2;
    sort_by_key(&mut entries[..middle], key);
    sort_by_key(&mut entries[middle..], key);
    let (mut place, mut right) = (0, middle);
    let first_half = entries[..middle].to_vec();
    for left in first_half {
        while right < entries.len() && precedes(key(entries[right]), key(left)) {
            entries[place] = entries[right];
            (place, right) = (place + 1, right + 1);
        }
        entries[place] = left;
        place += 1;
    }
}

fn precedes(a: &str, b: &str) -> bool {
    let Some(differs) = a.bytes().zip(b.bytes()).position(|(x, y)| x != y) else { return a.len() < b.len() };
    let start = a.floor_char_boundary(differs);
    let (shared, a, b) = (&a[..start], &a[start..], &b[start..]);
    let (x, y) = (a.chars().next().unwrap_or_default(), b.chars().next().unwrap_or_default());
    match (x.is_alphabetic(), y.is_alphabetic()) {
        (true, true) => x < y,
        (false, false) => {
            // A zero is significant when the number has begun already.
            let begun = shared.bytes().rev().take_while(u8::is_ascii_digit).any(|digit| digit != b'0');
            let seed = i64::from(begun && (x == '0' || y == '0'));
            (leading_number(a, seed), x) < (leading_number(b, seed), y)
        }
        (_, letter) => letter,
    }
}

/// The value and the length of the digits that `text` starts with.
fn leading_number(text: &str, seed: i64) -> (i64, usize) {
    let digits = text.bytes().take_while(u8::is_ascii_digit);
    digits.fold((seed, 0), |(value, count), digit| {
        (value.wrapping_mul(10).wrapping_add((digit - b'0').into()), count + 1)
    })
}

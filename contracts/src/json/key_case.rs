//! Finds out, without parsing, whether some JSON has a key that starts with a capital letter.
//!
//! This runs on every message. It looks for a quote that is followed by a capital, a block of bytes
//! at a time, and only at such a place checks whether the string is a key.

const BLOCK_BYTES: usize = 32;

pub(super) fn has_capitalised_key(json: &[u8]) -> bool {
    // `shifted[n]` is the byte after `json[n]`.
    let shifted = json.get(1..).unwrap_or_default();
    let blocks = json.chunks(BLOCK_BYTES).zip(shifted.chunks(BLOCK_BYTES));

    for (block_index, (block, shifted_block)) in blocks.enumerate() {
        if !has_quote_before_capital(block, shifted_block) {
            continue;
        }
        for (offset, (&byte, &next)) in block.iter().zip(shifted_block).enumerate() {
            let position = block_index * BLOCK_BYTES + offset;
            if is_quote_before_capital(byte, next) && is_key(&shifted[position..]) {
                return true;
            }
        }
    }
    false
}

/// With no early exit and no branch, the compiler tests the whole block at once.
fn has_quote_before_capital(block: &[u8], shifted_block: &[u8]) -> bool {
    let mut found = false;
    for (&byte, &next) in block.iter().zip(shifted_block) {
        found |= is_quote_before_capital(byte, next);
    }
    found
}

fn is_quote_before_capital(byte: u8, next: u8) -> bool {
    (byte == b'"') & next.is_ascii_uppercase()
}

/// Whether a colon follows the string, given the JSON from just after its opening quote.
fn is_key(rest: &[u8]) -> bool {
    let Some(closing_quote) = rest.iter().position(|&byte| byte == b'"') else {
        return false;
    };
    rest[closing_quote + 1..]
        .trim_ascii_start()
        .starts_with(b":")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_capitalised_key_is_found_wherever_it_stands() {
        for indent in 0..70 {
            let padding = " ".repeat(indent);
            let capitalised_key = format!(r#"{{{padding}"a":"B","C":1}}"#);
            let capitalised_value = format!(r#"{{{padding}"a":"B","c":1}}"#);

            assert!(has_capitalised_key(capitalised_key.as_bytes()), "{indent}");
            assert!(
                !has_capitalised_key(capitalised_value.as_bytes()),
                "{indent}"
            );
        }
    }
}

//! Git's deltas, as `gitformat-pack` describes them. gix applies them, but not for its callers.

/// A copy whose length is given as zero takes this many bytes.
const LONGEST_COPY: usize = 0x10000;

/// The object that `delta` makes of `base`. None if the delta is damaged, or if the object would
/// have more than `limit` bytes.
pub(super) fn apply(base: &[u8], mut delta: &[u8], limit: usize) -> Option<Vec<u8>> {
    let size_of_base = take_size(&mut delta)?;
    let size = take_size(&mut delta)?;
    if size_of_base != base.len() || size > limit {
        return None;
    }
    let mut object = Vec::with_capacity(size);
    while let Some(&instruction) = delta.split_off_first() {
        let piece = match instruction {
            0 => return None,
            // So many bytes follow, to be inserted.
            1..0x80 => delta.split_off(..usize::from(instruction))?,
            // The other bits say which bytes of an offset and a length follow, for a copy from the base.
            0x80.. => {
                let offset = take_number(&mut delta, instruction & 0b1111)?;
                let length = match take_number(&mut delta, (instruction >> 4) & 0b111)? {
                    0 => LONGEST_COPY,
                    length => length,
                };
                base.get(offset..)?.get(..length)?
            }
        };
        if piece.len() > size - object.len() {
            return None;
        }
        object.extend_from_slice(piece);
    }
    (object.len() == size).then_some(object)
}

/// Seven bits to a byte, the lowest first. The eighth says that another byte follows.
fn take_size(delta: &mut &[u8]) -> Option<usize> {
    let mut size = 0;
    for shift in [0, 7, 14, 21] {
        let byte = *delta.split_off_first()?;
        size |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(size);
        }
    }
    None
}

/// Its bytes come lowest first. Each has a bit in `present`, and is zero without that.
fn take_number(delta: &mut &[u8], present: u8) -> Option<usize> {
    let mut number = 0;
    for position in 0..4 {
        if present & (1 << position) != 0 {
            number |= usize::from(*delta.split_off_first()?) << (8 * position);
        }
    }
    Some(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    const BASE: &[u8] = b"0123456789";
    /// From ten bytes to six: copy four from offset 3, and insert two.
    const DELTA: [u8; 8] = [10, 6, 0x91, 3, 4, 2, b'a', b'b'];

    #[test]
    fn it_copies_and_inserts() {
        assert_eq!(apply(BASE, &DELTA, 6).unwrap(), b"3456ab");
    }

    #[test]
    fn a_copy_with_no_length_is_the_longest() {
        let base = vec![7; LONGEST_COPY];
        let delta = [0x80, 0x80, 4, 0x80, 0x80, 4, 0x80];
        assert_eq!(apply(&base, &delta, LONGEST_COPY), Some(base));
    }

    #[test]
    fn a_damaged_delta_or_a_large_object_gives_nothing() {
        assert_eq!(apply(BASE, &DELTA, 5), None);
        for length in 0..DELTA.len() {
            assert_eq!(apply(BASE, &DELTA[..length], 6), None, "{length}");
        }
        for (position, byte) in [(0, 9), (1, 5), (1, 7), (2, 0), (3, 7), (4, 8), (5, 3)] {
            let mut delta = DELTA;
            delta[position] = byte;
            assert_eq!(apply(BASE, &delta, 99), None, "{position}: {byte}");
        }
    }
}

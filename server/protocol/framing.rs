//! LSP's framing: a `Content-Length` header, a blank line and a body. Bad input costs one message, not the connection.

use serde::Serialize;

pub const MAX_MESSAGE: usize = 64 << 20;
const MAX_HEADER: usize = 8 << 10;
const LENGTH: &[u8] = b"content-length:";

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    frame(&serde_json::to_vec(message).expect("messages have only strings for keys"))
}

pub fn frame(body: &[u8]) -> Vec<u8> {
    [format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}

pub struct Decoder {
    buffer: Vec<u8>,
    limit: usize,
    /// What is still to come of a message that was too large.
    discard: usize,
}

impl Decoder {
    pub fn new(limit: usize) -> Decoder {
        Decoder { buffer: Vec::new(), limit, discard: 0 }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        let discarded = self.discard.min(bytes.len());
        self.discard -= discarded;
        self.buffer.extend_from_slice(&bytes[discarded..]);
    }

    /// The next body, or what was wrong in its place. `None` until more is fed.
    pub fn take(&mut self) -> Option<Result<Vec<u8>, String>> {
        let window = &self.buffer[..self.buffer.len().min(MAX_HEADER)];
        let blank_line = |at: usize| {
            [&b"\r\n"[..], b"\n"].iter().find(|end| window[at + 1..].starts_with(end)).map(|end| at + 1 + end.len())
        };
        let Some(start) = memchr::memchr_iter(b'\n', window).find_map(blank_line) else {
            return (window.len() == MAX_HEADER).then(|| {
                // A real header may have begun near the end.
                self.buffer.drain(..MAX_HEADER / 2);
                Err("a message has no header".into())
            });
        };
        // Whatever is left of a message with a wrong length comes before the next header's name.
        let header = &window[..start];
        let value = header
            .windows(LENGTH.len())
            .rposition(|name| name.eq_ignore_ascii_case(LENGTH))
            .map(|at| &header[at + LENGTH.len()..]);
        let length = value.and_then(|value| {
            str::from_utf8(value.split(|&byte| byte == b'\n').next()?).ok()?.trim().parse::<usize>().ok()
        });
        match length {
            None => {
                self.buffer.drain(..start);
                Some(Err("a message has no valid Content-Length".into()))
            }
            Some(length) if length > self.limit => {
                let rest = self.buffer.split_off(start);
                (self.buffer, self.discard) = (Vec::new(), length);
                self.feed(&rest);
                Some(Err(format!("a message of {length} bytes is over the limit of {}", self.limit)))
            }
            Some(length) if self.buffer.len() - start < length => None,
            Some(length) => Some(Ok(self.buffer.drain(..start + length).as_slice()[start..].to_vec())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dice;

    fn decode(stream: &[u8], random: &mut fastrand::Rng) -> Vec<Result<Vec<u8>, String>> {
        let (mut decoder, mut messages, mut rest) = (Decoder::new(100), Vec::new(), stream);
        while !rest.is_empty() {
            let (piece, later) = rest.split_at(random.usize(1..=rest.len().min(40)));
            decoder.feed(piece);
            messages.extend(std::iter::from_fn(|| decoder.take()));
            rest = later;
        }
        messages
    }

    #[test]
    fn a_good_message_survives_any_bad_one_before_it_and_any_split() {
        let too_large = [b"Content-Length: 101\r\n\r\n".as_slice(), &[b'\n'; 101]].concat();
        let endless = vec![b'x'; 3 * MAX_HEADER];
        let bad: [&[u8]; 7] = [
            b"Content-Length: many\r\n\r\n{}",
            b"Content-Length: -1\r\n\r\n",
            b"Content-Type: text\r\n\r\n{\"a\":1}",
            b"Content-Length: 2\r\n\r\n{\"longer\":1}",
            b"\xff\xfe\r\n\r\n",
            &too_large,
            &endless,
        ];
        let mut random = fastrand::Rng::with_seed(5);
        for bad in bad.iter().cycle().take(70) {
            let messages = decode(&[bad, &encode(&"é")[..], b"content-length:1\nOther: 2\n\n7"].concat(), &mut random);
            assert!(messages.len() > 2, "{messages:?}");
            assert_eq!(messages[messages.len() - 2..], [Ok("\"é\"".into()), Ok("7".into())]);
        }
    }

    #[test]
    fn random_bytes_never_give_more_than_they_hold() {
        let pieces: [&[u8]; 7] = [b"Content-Length:", b"\r\n", b"\n", b"3", b"99999999999999999999", b"\xff", b" "];
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..3000 {
            let stream: Vec<u8> =
                (0..random.usize(1..30)).flat_map(|_| pieces[random.usize(..pieces.len())]).copied().collect();
            assert!(
                decode(&stream, &mut random).into_iter().flatten().map(|body| body.len()).sum::<usize>() < stream.len()
            );
        }
    }

    #[test]
    fn any_split_of_any_stream_gives_the_same_messages_in_bounded_memory() {
        let bodies = ["é".repeat(40), String::new(), "Content-Length: 1\r\n\r\n".into(), "x".repeat(MAX_HEADER)];
        dice::play(500, |dice| {
            let sent: Vec<&[u8]> = (0..4).map(|_| dice.pick(&bodies).as_bytes()).collect();
            let whole: Vec<u8> = sent.iter().flat_map(|body| frame(body)).collect();
            let read = |chunks: &[&[u8]]| {
                let (mut decoder, mut messages) = (Decoder::new(100), Vec::new());
                for chunk in chunks {
                    decoder.feed(chunk);
                    messages.extend(std::iter::from_fn(|| decoder.take()));
                    assert!(decoder.buffer.len() <= MAX_HEADER + 100);
                }
                messages
            };
            let expected = sent.iter().map(|body| (body.len() <= 100).then(|| body.to_vec()));
            assert!(read(&dice.chunks(&whole)).into_iter().map(Result::ok).eq(expected));
            let damaged = dice.mutate(&whole);
            // Byte by byte, a long text without a header takes too long.
            let pieces: Vec<&[u8]> = damaged.chunks(dice.0.usize(50..300)).collect();
            assert_eq!(read(&pieces), read(&[&damaged]));
        });
    }
}

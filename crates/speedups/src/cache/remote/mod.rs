//! The cache that a team shares, behind each user's local one. Whatever the server does, a request ends soon, and a
//! failed request is a miss.

mod client;
mod health;
mod location;

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use super::{Cache, checksum, with_checksum, without_checksum};
use client::Client;
use health::Direction;
pub use health::Health;
pub use location::Location;

/// The most bytes that an entry may have, both as it is stored and when it is unpacked.
pub const LARGEST_ENTRY: u64 = 1 << 30;
/// A request gets one more second for each of these many bytes.
const BYTES_PER_SECOND: f64 = 1e6;
/// The part of an answer's time that does not count as waste.
const USUAL_DELAY: Duration = Duration::from_millis(250);
const KEY_OF_CHECK: &str = "round trip";

pub struct Remote<'a> {
    location: &'a Location,
    local: &'a Cache,
    /// The connection is kept from a miss to its upload.
    client: Option<Client>,
}

impl<'a> Remote<'a> {
    pub fn new(location: &'a Location, local: &'a Cache) -> Self {
        Self { location, local, client: None }
    }

    pub fn get(&mut self, key: &str) -> Option<Vec<u8>> {
        self.if_healthy(Direction::Read, |remote| {
            let record = remote.download(key)?;
            Ok((record.as_ref().map_or(0, Vec::len), record))
        })?
    }

    /// Returns whether the server has taken the record.
    pub fn put(&mut self, key: &str, record: &[u8]) -> bool {
        if self.location.is_read_only || record.len() as u64 >= LARGEST_ENTRY {
            return false;
        }
        self.if_healthy(Direction::Write, |remote| Ok((record.len(), remote.upload(key, record)?))).is_some()
    }

    /// Notes the CPU time that a hit has saved.
    pub fn add_saving(&self, time: Duration) {
        Health::add_saving(self.local, self.location, time);
    }

    /// Writes a record and reads it back, or only reads from a read-only cache. After a success, builds no longer
    /// pause.
    pub fn check_round_trip(&mut self) -> io::Result<()> {
        let record = KEY_OF_CHECK.as_bytes();
        if !self.location.is_read_only {
            self.upload(KEY_OF_CHECK, record)?;
        }
        if self.download(KEY_OF_CHECK)?.is_none() && !self.location.is_read_only {
            return Err(io::Error::other("the server did not keep what it was given"));
        }
        Health::forget(self.local, self.location);
        Ok(())
    }

    /// `request` also returns how many bytes it has moved.
    fn if_healthy<T>(
        &mut self,
        direction: Direction,
        request: impl FnOnce(&mut Self) -> io::Result<(usize, T)>,
    ) -> Option<T> {
        if !Health::of(self.local, self.location).allows(direction) {
            return None;
        }
        let start = Instant::now();
        match request(self) {
            Ok((size, answer)) => {
                if let Some(waste) = start.elapsed().checked_sub(USUAL_DELAY + time_to_move(size as u64)) {
                    Health::add_waste(self.local, self.location, direction, waste, None);
                }
                Some(answer)
            }
            Err(error) => {
                let action = if direction == Direction::Read { "reading" } else { "writing" };
                let problem = format!("{action} failed: {error}");
                Health::add_waste(self.local, self.location, direction, start.elapsed(), Some(problem));
                None
            }
        }
    }

    fn download(&mut self, key: &str) -> io::Result<Option<Vec<u8>>> {
        let name = name_of(key);
        let Some(bytes) = self.within_time(0, move |client, location, moved| client.get(location, &name, moved))?
        else {
            return Ok(None);
        };
        without_checksum(key, bytes).map(Some).ok_or_else(|| io::Error::other("an entry is damaged"))
    }

    fn upload(&mut self, key: &str, record: &[u8]) -> io::Result<()> {
        let name = name_of(key);
        let bytes = with_checksum(key, record);
        self.within_time(bytes.len() as u64, move |client, location, _| client.put(location, &name, &bytes))
    }

    /// Runs a request in a thread that is left behind if it takes too long. Unlike a socket's timeout, that also covers
    /// a name server, a hung file system, and a server that sends one byte at a time.
    fn within_time<T: Send + 'static>(
        &mut self,
        size: u64,
        request: impl FnOnce(&mut Client, &Location, &AtomicU64) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let moved = Arc::new(AtomicU64::new(size));
        let counter = moved.clone();
        let location = self.location.clone();
        let kept = self.client.take();
        let (sender, receiver) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            let client = kept.map_or_else(|| Client::connect(&location), Ok);
            let answer = client.and_then(|mut client| Ok((request(&mut client, &location, &counter)?, client)));
            // The receiver is gone if the time is up.
            let _ = sender.send(answer);
        })?;
        let start = Instant::now();
        let time_allowed = || self.location.operation_timeout + time_to_move(moved.load(Ordering::Relaxed));
        while let Some(time_left) = time_allowed().checked_sub(start.elapsed()) {
            match receiver.recv_timeout(time_left) {
                Ok(answer) => {
                    let (answer, client) = answer?;
                    self.client = Some(client);
                    return Ok(answer);
                }
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                Err(mpsc::RecvTimeoutError::Disconnected) => break,
            }
        }
        Err(io::Error::other("the server did not answer in time"))
    }
}

fn time_to_move(bytes: u64) -> Duration {
    Duration::from_secs_f64(bytes as f64 / BYTES_PER_SECOND)
}

/// Each version of hipshim has names of its own, so that two versions never overwrite each other's entries.
fn name_of(key: &str) -> String {
    checksum(key, b"name").to_hex().to_string()
}

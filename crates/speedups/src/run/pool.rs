//! Limits how many jobs run at once, across the whole build.

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use jobserver::{Acquired, Client, HelperThread};

use super::shared_slots::SharedSlots;
use base::os::env;
use wrapper::settings::{Jobs, Variable};

/// How long to wait before asking for a slot again.
pub const RETRY_INTERVAL: Duration = Duration::from_millis(5);

const MAKES_JOBS: &str = "-j";

/// Where this process gets its slots from.
enum Supply {
    /// make's or ninja's jobserver. This process has one slot already, as every recipe does.
    Jobserver(Client),
    /// The slots that all the user's hipcc processes share.
    Shared(SharedSlots),
    /// Nothing limits this process but its own setting.
    Own,
}

/// The right to run one job.
pub enum Slot {
    Own,
    Token(#[allow(dead_code, reason = "dropping it returns the token")] Acquired),
    Shared(u64),
}

pub struct Pool {
    supply: Supply,
    /// The most slots that this process may hold.
    limit: usize,
    taken: usize,
    own_slot_is_taken: bool,
    requests: Option<TokenRequests>,
}

/// Reading a jobserver blocks, so a thread does it.
struct TokenRequests {
    // The thread must end first, or it could take a token that nobody returns.
    thread: HelperThread,
    tokens: Receiver<Acquired>,
    is_waiting: bool,
}

impl Pool {
    pub fn new(jobs: Jobs) -> Self {
        // SAFETY: This process has no other pipe open that could be taken for the jobserver's.
        let jobserver = unsafe { Client::from_env_ext(true) }.client;
        // make 4.3 closes the jobserver for a recipe without `+`, but still says how wide the build is.
        let shared_size = jobs_of_make().or_else(|| (jobs == Jobs::Auto).then(env::cores));
        let own_limit = match jobs {
            Jobs::AtMost(limit) => limit,
            _ => usize::MAX,
        };
        let (supply, limit) = match (jobserver, shared_size) {
            // The process that started this one holds a slot for it, and may hold all the others.
            _ if Variable::InSlot.is_set() => (Supply::Own, 1),
            (Ok(client), _) => (Supply::Jobserver(client), own_limit),
            (_, Some(size)) => {
                SharedSlots::open(size).map_or((Supply::Own, 1), |slots| (Supply::Shared(slots), own_limit))
            }
            (_, None) => (Supply::Own, own_limit),
        };
        Self::with(supply, limit)
    }

    /// For jobs that run one after another, as the driver's own would.
    pub fn for_one_job() -> Self {
        Self::with(Supply::Own, 1)
    }

    fn with(supply: Supply, limit: usize) -> Self {
        Self { supply, limit, taken: 0, own_slot_is_taken: false, requests: None }
    }

    /// Waits for a slot.
    pub fn take(&mut self) -> Slot {
        loop {
            match self.try_take() {
                Some(slot) => return slot,
                None => std::thread::sleep(RETRY_INTERVAL),
            }
        }
    }

    /// A slot, if one is free now. After a `None`, the caller tries again or calls `stop_asking`.
    pub fn try_take(&mut self) -> Option<Slot> {
        if self.taken == self.limit {
            return None;
        }
        let slot = match &mut self.supply {
            Supply::Own => Slot::Own,
            Supply::Jobserver(_) if !self.own_slot_is_taken => {
                self.own_slot_is_taken = true;
                Slot::Own
            }
            Supply::Jobserver(client) => {
                if self.requests.is_none() {
                    self.requests = TokenRequests::start(client);
                }
                Slot::Token(self.requests.as_mut()?.next()?)
            }
            Supply::Shared(slots) => Slot::Shared(slots.try_take()?),
        };
        self.taken += 1;
        Some(slot)
    }

    pub fn give_back(&mut self, slot: Slot) {
        self.taken -= 1;
        match (slot, &mut self.supply) {
            (Slot::Shared(number), Supply::Shared(slots)) => slots.release(number),
            (Slot::Own, _) => self.own_slot_is_taken = false,
            (Slot::Token(_) | Slot::Shared(_), _) => {}
        }
    }

    /// Withdraws a request for a token, so that the rest of the build can have it.
    pub fn stop_asking(&mut self) {
        self.requests.take_if(|requests| requests.is_waiting);
    }
}

impl TokenRequests {
    fn start(client: &Client) -> Option<Self> {
        let (sender, tokens) = mpsc::channel();
        let deliver = move |token: std::io::Result<Acquired>| drop(token.map(|token| sender.send(token)));
        Some(Self { thread: client.clone().into_helper_thread(deliver).ok()?, tokens, is_waiting: false })
    }

    fn next(&mut self) -> Option<Acquired> {
        // A token that is free arrives at once, but the thread needs a moment to read it.
        let mut patience = Duration::ZERO;
        if !self.is_waiting {
            self.thread.request_token();
            patience = RETRY_INTERVAL;
        }
        let token = self.tokens.recv_timeout(patience).ok();
        self.is_waiting = token.is_none();
        token
    }
}

/// The N of make's `-jN`.
fn jobs_of_make() -> Option<usize> {
    let flags = Variable::MakeFlags.text()?;
    let options = flags.split(' ').take_while(|arg| *arg != "--");
    let counts = options.filter_map(|arg| arg.strip_prefix(MAKES_JOBS)?.parse().ok());
    counts.last().filter(|&jobs| jobs > 0)
}

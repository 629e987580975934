//! Reads `HIPSHIM_REMOTE`, which is spelt as ccache's `remote_storage`: a URL, and then attributes.
//! No message here quotes the setting, since it may hold credentials.

use std::fmt;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use url::Url;

use base::error::{Error, Result};
use wrapper::settings::{self, Settings};

/// ccache's attributes that have no meaning here. They are accepted, so that one value can serve both programs.
const IGNORED_ATTRIBUTES: [&str; 3] = ["keep-alive", "share-hits", "update-mtime"];
const ATTRIBUTES: &str = "read-only, layout, bearer-token, header, connect-timeout, operation-timeout or umask";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Serialize, Deserialize)]
pub struct Location {
    pub(super) protocol: Protocol,
    /// The URL, without its user name and password.
    pub(super) url: Url,
    pub(super) user: Option<String>,
    pub(super) password: Option<String>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) layout: Layout,
    pub(super) umask: Option<u32>,
    pub(super) connect_timeout: Option<Duration>,
    pub(super) operation_timeout: Duration,
    pub is_read_only: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Protocol {
    Http,
    Redis,
    RedisSocket,
    Directory,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Layout {
    Subdirectories,
    Flat,
    Bazel,
}

impl Location {
    /// The remote cache that the settings name, if any.
    pub fn of(settings: &Settings) -> Result<Option<Self>> {
        let Some(setting) = &settings.remote else {
            return Ok(None);
        };
        let mut location =
            Self::parse(&setting.value.to_string_lossy()).map_err(|error| error.within(&setting.source))?;
        location.is_read_only |= settings.remote_is_read_only;
        Ok(Some(location))
    }

    fn parse(setting: &str) -> Result<Self> {
        let mut parts = setting.split(|c: char| c == '|' || c.is_whitespace()).filter(|part| !part.is_empty());
        let remedy = "use http://HOST/PATH, https://HOST/PATH, redis://HOST, redis+unix:PATH or file:/PATH";
        let mut url = Url::parse(parts.next().unwrap_or_default())
            .map_err(|error| Error::new(format!("the URL cannot be read: {error}"), remedy))?;
        let protocol = match url.scheme() {
            "http" | "https" => Protocol::Http,
            "redis" if url.has_host() => Protocol::Redis,
            "redis+unix" => Protocol::RedisSocket,
            "file" if url.to_file_path().is_ok() && setting.trim_start()["file:".len()..].starts_with('/') => {
                Protocol::Directory
            }
            _ => return Err(Error::new("the URL is of a kind that hipshim cannot use", remedy)),
        };
        // A `/`, `?` or `#` in a password ends the host early, and would leave the password in the URL that is shown.
        let after_host = &url[url::Position::BeforePath..];
        if matches!(protocol, Protocol::Http | Protocol::Redis) && after_host.contains('@') {
            return Err(Error::new(
                "the URL has an @ after its host",
                "write a password's / as %2F, ? as %3F and # as %23",
            ));
        }
        let user = Some(decoded(url.username())).filter(|user| !user.is_empty());
        let password = url.password().map(decoded);
        // These fail only for a URL that can have no credentials.
        let _ = url.set_username("");
        let _ = url.set_password(None);
        let mut location = Self {
            protocol,
            url,
            user,
            password,
            headers: Vec::new(),
            layout: Layout::Subdirectories,
            umask: None,
            connect_timeout: None,
            operation_timeout: DEFAULT_TIMEOUT,
            is_read_only: false,
        };
        for (number, attribute) in (1..).zip(parts) {
            // Newer versions of ccache put an `@` before an attribute.
            let attribute = attribute.trim_start_matches('@');
            let (name, value) = attribute.split_once('=').unwrap_or((attribute, "true"));
            location
                .set(&name.to_ascii_lowercase(), &decoded(value))
                .map_err(|remedy| Error::new(format!("attribute {number} after the URL cannot be read"), remedy))?;
        }
        Ok(location)
    }

    /// The error is the remedy.
    fn set(&mut self, name: &str, value: &str) -> Result<(), String> {
        match name {
            "read-only" => {
                self.is_read_only = settings::switch(value.as_ref()).or(Err("use read-only=true or false"))?;
            }
            "bearer-token" => self.headers.push(("Authorization".into(), format!("Bearer {value}"))),
            "header" => {
                let (name, value) = value.split_once('=').ok_or("use header=NAME=VALUE")?;
                self.headers.push((name.into(), value.into()));
            }
            "layout" => {
                self.layout = match value.to_ascii_lowercase().as_str() {
                    "subdirs" => Layout::Subdirectories,
                    "flat" => Layout::Flat,
                    "bazel" => Layout::Bazel,
                    _ => Err("use layout=subdirs, flat or bazel")?,
                }
            }
            "umask" => self.umask = Some(u32::from_str_radix(value, 8).or(Err("use an octal umask, such as 002"))?),
            "connect-timeout" => self.connect_timeout = Some(duration(value)?),
            "operation-timeout" => self.operation_timeout = duration(value)?,
            _ if IGNORED_ATTRIBUTES.contains(&name) => {}
            _ => return Err(format!("name one URL, and after it only {ATTRIBUTES}")),
        }
        Ok(())
    }

    /// Whether the setting may hold a secret.
    pub fn has_credentials(&self) -> bool {
        let has_secret_query = self.protocol == Protocol::Http && self.url.query().is_some();
        self.user.is_some() || self.password.is_some() || !self.headers.is_empty() || has_secret_query
    }

    /// Where an entry is, below the URL. `name` has 64 hexadecimal digits, as bazel-remote requires.
    pub(super) fn path_of(&self, name: &str) -> String {
        match self.layout {
            Layout::Subdirectories => format!("{}/{}", &name[..2], &name[2..]),
            Layout::Flat => name.into(),
            Layout::Bazel => format!("ac/{name}"),
        }
    }
}

/// This is safe to show: it has no credentials, and no query in which a token could be.
impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.url[..url::Position::AfterPath])
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// A bare number is in milliseconds.
fn duration(value: &str) -> Result<Duration, String> {
    let (number, unit) = value.split_at(value.find(char::is_alphabetic).unwrap_or(value.len()));
    match (number.parse::<u32>().map(u64::from), unit) {
        (Ok(number @ 1..), "" | "ms") => Ok(Duration::from_millis(number)),
        (Ok(number @ 1..), "s") => Ok(Duration::from_secs(number)),
        _ => Err("give a timeout in milliseconds, or as 5s".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::Location;

    #[test]
    fn both_of_ccaches_spellings_are_read() {
        for setting in ["HTTP://u:p%2F@h/c|Read-Only|layout=bazel|", " http://u:p%2F@h/c  read-only @layout=Bazel"] {
            let location = Location::parse(setting).unwrap();
            assert_eq!((location.to_string(), location.password.clone()), ("http://h/c".into(), Some("p/".into())));
            assert!(location.is_read_only && location.path_of("abc") == "ac/abc");
        }
    }

    #[test]
    fn no_message_shows_a_secret() {
        for setting in [
            "http://u:secret@h",
            "http://h/?token=secret",
            "http://u:12/secret@h",
            "http://u:secret/x@h",
            "redis://secret@h",
            "secret:x@h",
            "http://h|bearer-token secret",
            "http://h http://u:secret@other",
            "http://h|header=secret",
        ] {
            let shown =
                Location::parse(setting).map_or_else(|error| error.to_string(), |location| format!("{location:?}"));
            assert!(!shown.contains("secret"), "{shown}");
        }
    }

    #[test]
    fn a_directory_must_be_absolute() {
        assert!(Location::parse("file:/shared").is_ok() && Location::parse("file:///shared").is_ok());
        assert!(Location::parse("file:shared").is_err() && Location::parse("/shared").is_err());
    }
}

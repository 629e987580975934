//! Gets and puts bytes over each protocol. An error's text has no credentials in it.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use base64::Engine;
use percent_encoding::percent_decode_str;
use redis::{ConnectionAddr, IntoConnectionInfo, RedisConnectionInfo};
use ureq::tls::{RootCerts, TlsConfig};

use super::LARGEST_ENTRY;
use super::location::{Location, Protocol};
use base::os::access::Access;
use base::os::{fs, write};

/// Redis has no directories, so this keeps hipshim's keys apart from ccache's.
const REDIS_PREFIX: &str = "hipshim:";
const CHUNK: u64 = 64 << 10;

pub(super) enum Client {
    Http(ureq::Agent),
    Redis(Box<redis::Connection>),
    Directory(PathBuf),
}

impl Client {
    pub fn connect(location: &Location) -> io::Result<Self> {
        match location.protocol {
            Protocol::Http => Ok(Self::Http(http_agent(location))),
            Protocol::Redis | Protocol::RedisSocket => Ok(Self::Redis(Box::new(connect_to_redis(location)?))),
            Protocol::Directory => Ok(Self::Directory(location.url.to_file_path().unwrap_or_default())),
        }
    }

    /// `received` counts the bytes as they come, so that the caller can tell a large entry from a slow server.
    pub fn get(&mut self, location: &Location, name: &str, received: &AtomicU64) -> io::Result<Option<Vec<u8>>> {
        match self {
            Self::Http(agent) => {
                let request = with_headers(agent.get(url_of(location, name)), location);
                let response = request.call().map_err(ureq::Error::into_io)?;
                let status = response.status();
                // The connection can serve the next request only once this body has been read.
                let body = read_bounded(response.into_body().into_reader(), received)?;
                match status.as_u16() {
                    200 => Ok(Some(body)),
                    404 => Ok(None),
                    _ => Err(io::Error::other(format!("the server answered {status}"))),
                }
            }
            Self::Redis(connection) => {
                let key = format!("{REDIS_PREFIX}{name}");
                let size: u64 = redis::cmd("STRLEN").arg(&key).query(connection).map_err(io::Error::other)?;
                check_size(size)?;
                if size == 0 {
                    return Ok(None);
                }
                received.store(size, Ordering::Relaxed);
                redis::cmd("GET").arg(&key).query(connection).map_err(io::Error::other)
            }
            Self::Directory(root) => {
                let file = root.join(location.path_of(name));
                if !fs::is_file(&file) {
                    return Ok(None);
                }
                read_bounded(fs::open(&file)?, received).map(Some)
            }
        }
    }

    pub fn put(&mut self, location: &Location, name: &str, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Http(agent) => {
                let request = with_headers(agent.put(url_of(location, name)), location);
                let response = request.content_type("application/octet-stream").send(bytes);
                let status = response.map_err(ureq::Error::into_io)?.status();
                if status.is_success() {
                    Ok(())
                } else {
                    Err(io::Error::other(format!("the server answered {status}")))
                }
            }
            Self::Redis(connection) => {
                let key = format!("{REDIS_PREFIX}{name}");
                redis::cmd("SET").arg(key).arg(bytes).exec(connection).map_err(io::Error::other)
            }
            Self::Directory(root) => put_file(root, location, name, bytes),
        }
    }
}

fn check_size(size: u64) -> io::Result<()> {
    if size > LARGEST_ENTRY {
        return Err(io::Error::other(format!("an entry is over the limit of {}", base::text::size(LARGEST_ENTRY))));
    }
    Ok(())
}

fn read_bounded(mut reader: impl Read, received: &AtomicU64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while reader.by_ref().take(CHUNK).read_to_end(&mut bytes)? > 0 {
        check_size(bytes.len() as u64)?;
        received.store(bytes.len() as u64, Ordering::Relaxed);
    }
    Ok(bytes)
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but the other provider takes minutes to build")]
fn http_agent(location: &Location) -> ureq::Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    // A redirect or a proxy would take the credentials to a host that the user has not named.
    let config = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .http_status_as_error(false)
        .max_redirects(0)
        .proxy(None)
        .timeout_connect(location.connect_timeout)
        .user_agent(concat!("hipshim/", env!("CARGO_PKG_VERSION")));
    config.build().into()
}

fn url_of(location: &Location, name: &str) -> String {
    let mut url = location.url.clone();
    url.set_path(&format!("{}/{}", location.url.path().trim_end_matches('/'), location.path_of(name)));
    url.into()
}

fn with_headers<B>(mut request: ureq::RequestBuilder<B>, location: &Location) -> ureq::RequestBuilder<B> {
    if location.user.is_some() || location.password.is_some() {
        let pair = [&location.user, &location.password].map(|part| part.clone().unwrap_or_default()).join(":");
        let encoded = base64::engine::general_purpose::STANDARD.encode(pair);
        request = request.header("Authorization", format!("Basic {encoded}"));
    }
    for (name, value) in &location.headers {
        request = request.header(name, value);
    }
    request
}

fn connect_to_redis(location: &Location) -> io::Result<redis::Connection> {
    let url = &location.url;
    let mut info = if location.protocol == Protocol::RedisSocket {
        let socket = PathBuf::from(&*percent_decode_str(url.path()).decode_utf8_lossy());
        let database = url.query_pairs().find(|(name, _)| name == "db").and_then(|(_, number)| number.parse().ok());
        let info = ConnectionAddr::Unix(socket).into_connection_info().map_err(io::Error::other)?;
        info.set_redis_settings(RedisConnectionInfo::default().set_db(database.unwrap_or(0)))
    } else {
        url.clone().into_connection_info().map_err(io::Error::other)?
    };
    let mut settings = info.redis_settings().clone().set_skip_set_lib_name();
    // ccache takes a single name before the `@` for the password.
    if let Some(password) = location.password.as_ref().or(location.user.as_ref()) {
        settings = settings.set_password(password);
    }
    if let Some((user, _)) = location.user.as_ref().zip(location.password.as_ref()) {
        settings = settings.set_username(user);
    }
    info = info.set_redis_settings(settings);
    let client = redis::Client::open(info).map_err(io::Error::other)?;
    let connection = match location.connect_timeout {
        Some(timeout) => client.get_connection_with_timeout(timeout),
        None => client.get_connection(),
    };
    connection.map_err(io::Error::other)
}

/// New files and directories get the group and the permissions of the shared directory, so that the whole team can
/// use them whatever each member's umask is.
fn put_file(root: &Path, location: &Location, name: &str, bytes: &[u8]) -> io::Result<()> {
    write::create_dir_all(root)?;
    let of_root = Access::of(root)?;
    let access = location.umask.map_or(of_root, |umask| of_root.with_umask(umask));
    let file = root.join(location.path_of(name));
    let directory = file.parent().unwrap_or(root);
    if write::create_dir(directory).is_ok() {
        access.give_to(directory)?;
    }
    // Renaming never follows a link that someone else has put in the entry's place.
    let staging = write::staging_directory(directory)?;
    let new = staging.path().join(name);
    write::file(&new, bytes)?;
    access.for_file(false).give_to(&new)?;
    write::rename(new, file)
}

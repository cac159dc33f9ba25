//! One connection, on which no call waits for ever.

use std::collections::HashMap;
use std::error::Error as _;
use std::io::ErrorKind;
use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, join_all, join3, select};
use futures_util::{FutureExt, TryStreamExt};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_postgres::config::{ChannelBinding, SslMode, TargetSessionAttrs};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config, Row, Statement};

use super::address::{Address, invalid};
use super::pipeline::{Answer, MISSED, Waiting, for_arrays, insisting};
use super::runtime::Runtime;
use super::tls::Tls;
use crate::error::{Error, Result};
use crate::store::batch::{Batch, Kept};
use crate::store::{Value, Visit, missing_row};

const CONNECT_SECONDS: u64 = 10;

/// After this long without an answer, a second connection asks whether the server still works on
/// the statement.
const SILENCE: Duration = Duration::from_secs(15);

/// `synchronous_commit` is pinned, at `on` unless the server's setting is durable too. The
/// keepalives let the server notice a worker's machine that has gone.
const SETTINGS: &str = "SET search_path = knigge; SET jit = off; SET statement_timeout = 0;
    SET lock_timeout = '90s'; SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5;
    SET tcp_keepalives_count = 3;
    SELECT set_config('synchronous_commit',
        replace(current_setting('synchronous_commit'), 'off', 'on'), false)";

const FACTS: &str = "SELECT pg_backend_pid(), current_setting('server_version_num')::int,
    current_setting('server_encoding'), current_setting('fsync')::bool";

type Outcome<T> = std::result::Result<T, tokio_postgres::Error>;

pub(super) struct Session {
    link: Link,
    statements: HashMap<String, Statement>,
    /// The same statements for many runs at once.
    for_arrays: HashMap<String, Statement>,
}

/// What goes before a call, in the same round trip.
pub(super) struct Ahead<'a> {
    /// Opens the transaction. It is taken once it has.
    pub opening: Option<&'a str>,
    pub waiting: &'a [Waiting],
    pub answers: &'a mut [Answer],
}

pub(super) fn values_of(row: &Row) -> Result<Vec<Value<'_>>> {
    (0..row.len()).map(|index| row.try_get(index).map_err(Error::damaged)).collect()
}

struct Link {
    client: Client,
    /// Moves the bytes, but only while a call blocks on `runtime`. Dropping that closes the socket.
    connection: JoinHandle<Outcome<()>>,
    runtime: Runtime,
    /// How this connection was made, and its process on the server.
    config: Config,
    tls: Tls,
    backend: i32,
}

impl Session {
    /// Connects to the first of the servers that accepts writes.
    pub fn connect(address: &Address) -> Result<Self> {
        let mut failures = Vec::new();
        for (host, port) in &address.servers {
            match Link::open(address, host, *port) {
                Ok(link) => {
                    let (statements, for_arrays) = Default::default();
                    return Self { link, statements, for_arrays }.set_up();
                }
                Err(error) if error.is_transient() => failures.push(error.to_string()),
                Err(error) => {
                    return Err(Error::new(
                        error.kind(),
                        format!("cannot connect to {address}: {error}"),
                    ));
                }
            }
        }
        Err(Error::transient(format!("cannot connect to {address}: {}", failures.join("; "))))
    }

    fn set_up(mut self) -> Result<Self> {
        self.link.wait(self.link.script(SETTINGS))?;
        let facts = self.link.wait(self.link.client.query_one(FACTS, &[]))?;
        self.link.backend = facts.get(0);
        if facts.get::<_, i32>(1) < 130_000 {
            return Err(Error::store("knigge needs PostgreSQL 13 or later"));
        }
        if !["UTF8", "SQL_ASCII"].contains(&facts.get(2)) {
            return Err(Error::store(
                "the database cannot hold all text: create it with ENCODING 'UTF8'",
            ));
        }
        if !facts.get::<_, bool>(3) {
            tracing::warn!(
                "the database runs with fsync off, so a power cut can lose recorded permissions"
            );
        }
        Ok(self)
    }

    /// Runs statements that have no parameters. There may be none.
    pub fn script(&mut self, ahead: &mut Ahead<'_>, sql: &str) -> Result<()> {
        let statements = self.prepare_all(ahead)?;
        self.link.after(ahead, &statements, self.link.script(sql))
    }

    /// Streams the rows, and returns how many it has changed.
    pub fn each(
        &mut self,
        ahead: &mut Ahead<'_>,
        sql: &str,
        params: &[Value<'_>],
        visit: Visit<'_>,
    ) -> Result<u64> {
        let (statements, statement) = (self.prepare_all(ahead)?, self.prepare(sql)?);
        let query = self.link.client.query_raw(&statement, params);
        let mut rows = pin!(self.link.after(ahead, &statements, query)?);
        while let Some(row) = self.link.wait(rows.try_next())? {
            visit(&values_of(&row)?)?;
        }
        Ok(rows.rows_affected().unwrap_or(0))
    }

    fn prepare_all(&mut self, ahead: &Ahead<'_>) -> Result<Vec<Statement>> {
        let prepare = |Waiting { batch, must_hit, .. }: &Waiting| {
            let single = match must_hit {
                true => self.prepare(&insisting(&batch.sql, "1"))?,
                false => self.prepare(&batch.sql)?,
            };
            if batch.runs == 1 {
                return Ok(single);
            }
            if !self.for_arrays.contains_key(&batch.sql) {
                let mut sql = for_arrays(&batch.sql, single.params());
                if *must_hit {
                    sql = insisting(&sql, &format!("cardinality($1::{}[])", single.params()[0]));
                }
                let statement = self.prepare(&sql)?;
                self.for_arrays.insert(batch.sql.clone(), statement);
            }
            Ok(self.for_arrays[&batch.sql].clone())
        };
        ahead.waiting.iter().map(prepare).collect()
    }

    fn prepare(&mut self, sql: &str) -> Result<Statement> {
        if !self.statements.contains_key(sql) {
            self.statements.insert(sql.into(), self.link.wait(self.link.client.prepare(sql))?);
        }
        Ok(self.statements[sql].clone())
    }

    /// Says goodbye, which spares the server's log a complaint.
    pub fn close(self) {
        let Link { client, connection, runtime, .. } = self.link;
        drop(client);
        let _ = runtime.block_on(async { timeout(Duration::from_secs(1), connection).await });
    }
}

impl Link {
    fn open(address: &Address, host: &str, port: u16) -> Result<Self> {
        let (mut config, tls) = (configure(address, host, port)?, Tls::new(address)?);
        let runtime = Runtime::start()?;
        let mut refusals = Vec::new();
        for mode in if host.starts_with('/') { &[SslMode::Disable] } else { tls.attempts } {
            let error = match runtime.block_on(dial(config.ssl_mode(*mode), &tls)) {
                Some(Ok((client, connection))) => {
                    return Ok(Self { client, connection, runtime, config, tls, backend: 0 });
                }
                Some(Err(error)) => error,
                None => return Err(Error::transient("the server does not answer")),
            };
            if is_transient(&error) {
                return Err(Error::transient(describe(&error, &config)));
            }
            refusals.push(describe(&error, &config));
            if error
                .code()
                .is_some_and(|code| *code != SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
            {
                break;
            }
        }
        refusals.dedup();
        Err(Error::store(refusals.join("; then ")))
    }

    /// Sends everything before it waits for anything. The client sends a statement when it is first
    /// polled, so they keep their order, and after one that fails the server refuses the rest.
    fn after<T: Send>(
        &self,
        ahead: &mut Ahead<'_>,
        statements: &[Statement],
        call: impl Future<Output = Outcome<T>> + Send,
    ) -> Result<T> {
        let batches =
            ahead.waiting.iter().zip(statements).map(|(it, sql)| self.run(&it.batch, sql));
        let all = join3(self.script(ahead.opening.unwrap_or_default()), join_all(batches), call);
        let (opened, answers, result) = self.wait(all.map(Ok))?;
        self.checked(opened)?;
        ahead.opening = None;
        for (waiting, answer) in ahead.waiting.iter().zip(answers) {
            if waiting.must_hit && answer.as_ref().is_err_and(|it| it.code() == Some(&MISSED)) {
                return Err(missing_row());
            }
            let (rows, runs) = (self.checked(answer)?, waiting.batch.runs);
            if let Some(number) = waiting.number {
                ahead.answers[number] = Some((runs, rows));
            }
        }
        self.checked(result)
    }

    async fn script(&self, sql: &str) -> Outcome<()> {
        if sql.is_empty() { Ok(()) } else { self.client.batch_execute(sql).await }
    }

    async fn run(&self, batch: &Batch, statement: &Statement) -> Outcome<Vec<Row>> {
        let (width, values) = (statement.params().len(), &batch.values);
        let column = |index| Vec::from_iter(values[index..].iter().step_by(width).map(Kept::value));
        let rows = match batch.runs {
            1 => self.client.query_raw(statement, batch.params(0)).await?,
            _ => self.client.query_raw(statement, (0..width).map(column)).await?,
        };
        rows.try_collect().await
    }

    fn checked<T>(&self, outcome: Outcome<T>) -> Result<T> {
        outcome.map_err(|error| {
            let message = format!("the database failed: {}", describe(&error, &self.config));
            if is_transient(&error) { Error::transient(message) } else { Error::store(message) }
        })
    }

    fn wait<T: Send>(&self, call: impl Future<Output = Outcome<T>> + Send) -> Result<T> {
        let mut call = pin!(call);
        let outcome = call.as_mut().now_or_never().or_else(|| {
            match self.runtime.block_on(select(call, pin!(self.until_abandoned()))) {
                Either::Left((outcome, _)) => Some(outcome),
                Either::Right(_) => None,
            }
        });
        self.checked(outcome.ok_or_else(|| Error::transient("the database has stopped answering"))?)
    }

    /// Ends once the server no longer works for this connection. A fixed limit would cut off a
    /// large erasure.
    async fn until_abandoned(&self) {
        loop {
            sleep(SILENCE).await;
            if !Box::pin(self.is_served()).await {
                return;
            }
        }
    }

    async fn is_served(&self) -> bool {
        match dial(&self.config, &self.tls).await {
            Some(Ok((client, _))) => {
                let sql = "SELECT FROM pg_stat_activity WHERE pid = $1 AND state NOT LIKE 'idle%'";
                matches!(timeout(SILENCE, client.execute(sql, &[&self.backend])).await, Ok(Ok(1)))
            }
            Some(Err(error)) => error.code() == Some(&SqlState::TOO_MANY_CONNECTIONS),
            None => false,
        }
    }
}

/// Gives `None` after the time limit, which covers the name lookup, TLS and the login too.
async fn dial(config: &Config, tls: &Tls) -> Option<Outcome<(Client, JoinHandle<Outcome<()>>)>> {
    // The client's own limit is for each IP address, and a name often has two.
    let limit = config.get_connect_timeout()?.saturating_mul(2);
    let connected = timeout(limit, config.connect(tls.connector.clone())).await.ok()?;
    Some(connected.map(|(client, connection)| (client, tokio::spawn(connection))))
}

fn configure(address: &Address, host: &str, port: u16) -> Result<Config> {
    let seconds = match address.get("connect_timeout").map(str::parse::<u32>) {
        None | Some(Ok(0)) => CONNECT_SECONDS,
        Some(seconds) => {
            seconds.map_err(|_| invalid("connect_timeout is not a number of seconds"))?.into()
        }
    };
    if !matches!(address.get("target_session_attrs"), None | Some("any" | "primary" | "read-write"))
    {
        return Err(invalid("target_session_attrs must allow a server that accepts writes"));
    }
    let mut config = Config::new();
    config.host(host).port(port).user(&address.user).dbname(&address.database);
    config.application_name(address.get("application_name").unwrap_or("knigge"));
    config
        .target_session_attrs(TargetSessionAttrs::ReadWrite)
        .connect_timeout(Duration::from_secs(seconds) / 2);
    config
        .keepalives_idle(Duration::from_secs(10))
        .keepalives_interval(Duration::from_secs(5))
        .keepalives_retries(3);
    config.channel_binding(match address.get("channel_binding") {
        None | Some("prefer") => ChannelBinding::Prefer,
        Some("disable") => ChannelBinding::Disable,
        Some("require") => ChannelBinding::Require,
        Some(_) => return Err(invalid("channel_binding is none of disable, prefer, require")),
    });
    address.get("options").map(|options| config.options(options));
    address.password(host, port).map(|password| config.password(password));
    Ok(config)
}

fn is_transient(error: &tokio_postgres::Error) -> bool {
    match error.code().map(SqlState::code) {
        // Classes: connection, rolled back (deadlock), out of resources, shut down or cancelled.
        // Codes: read-only, idle too long, transaction too long, lock timeout.
        Some(code) => ["08", "40", "53", "57", "25006", "25P03", "25P04", "55P03"]
            .iter()
            .any(|it| code.starts_with(it)),
        None => {
            // rustls reports a refused certificate as invalid data.
            let cause = error.source().and_then(|cause| cause.downcast_ref::<std::io::Error>());
            error.is_closed() || cause.is_some_and(|cause| cause.kind() != ErrorKind::InvalidData)
        }
    }
}

/// Leaves out the server's details, which can quote a row, and the user's name, which a typo can
/// join to the password.
fn describe(error: &tokio_postgres::Error, config: &Config) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(error), _) => {
            let user = format!(" \"{}\"", config.get_user().unwrap_or_default());
            let is_login = ["28", "3D"].iter().any(|class| error.code().code().starts_with(class));
            if is_login { error.message().replace(&user, "") } else { error.message().into() }
        }
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

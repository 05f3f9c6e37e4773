//! What the monitors wrote in one run, sorted by signal. It grows with the simulation, and so stays on disk.
//!
//! Of the values that a signal takes within one moment, only the last is kept.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::ops::{ControlFlow, Range};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

use crate::verilog::instrument::protocol::Recording;

/// A column's changes go to the disk once they take this many bytes.
const CHUNK_BYTES: usize = 32 << 10;
/// A change is stored as its simulation, its time, its tick and the length of its value, and then that value.
const HEAD_BYTES: usize = 4 * size_of::<u64>();

/// Identifies the trace of one instance in one test.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct TraceKey {
    pub test: usize,
    pub module: usize,
    pub instance: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    /// A test may run several simulations, one after another.
    pub simulation: usize,
    /// This is the time or, where a harness never lets time pass, the instance's tick.
    pub at: u64,
}

/// The changes of one signal, or of one copy or word of it.
#[derive(Debug, Default)]
pub struct Column {
    pub signal: usize,
    /// Two columns with the same digest have the same changes.
    pub digest: u64,
    /// The monitor wrote this many lines for it.
    pub lines: u32,
    /// Whether it has ever been 0, and whether it has ever had a bit that is 1, if only for an instant.
    pub levels: [bool; 2],
    chunks: Vec<Chunk>,
}

/// Some of a column's changes, on the disk.
#[derive(Debug)]
struct Chunk {
    store: Arc<File>,
    start: u64,
    length: usize,
}

#[derive(Debug, Default)]
pub struct Trace {
    /// The key is the column as the monitor writes it.
    pub columns: IndexMap<String, Column>,
    /// For each simulation, this has the moments in which all signals were written.
    pub windows: Vec<Range<u64>>,
    /// This is the digest of the file that the monitor wrote.
    file: u128,
}

pub type TracesByKey = BTreeMap<TraceKey, Arc<Trace>>;

#[derive(Debug)]
pub struct Traces {
    pub all: TracesByKey,
    store: Arc<File>,
    length: u64,
}

/// A column while its trace is being read.
#[derive(Default)]
struct OpenColumn {
    column: Column,
    chunk: Vec<u8>,
    /// The latest line gave the `value` at this moment and tick.
    latest: Option<(Moment, u64)>,
    value: Vec<u8>,
    /// This was stored last, in this simulation.
    stored: (usize, Vec<u8>),
}

fn number(digits: &[u8]) -> Option<u64> {
    let add = |sum: u64, digit: &u8| sum.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?.into());
    digits.iter().try_fold(0, add).filter(|_| !digits.is_empty())
}

/// Returns the time and the tick that a `line` starts with, and how many bytes they take with their spaces.
fn head_of(line: &[u8]) -> Option<(u64, u64, usize)> {
    let mut fields = line.splitn(3, |byte| *byte == b' ');
    Some((number(fields.next()?)?, number(fields.next()?)?, line.len() - fields.next()?.len()))
}

fn lines_of(path: &Path) -> io::Result<BufReader<File>> {
    Ok(BufReader::with_capacity(1 << 16, File::open(path)?))
}

/// Whether time passes in the simulations that have left this `recording`.
pub fn has_time(recording: &Recording) -> io::Result<bool> {
    for path in recording.traces.values() {
        for line in lines_of(path)?.split(b'\n') {
            if line?.first().is_some_and(|digit| (b'1'..=b'9').contains(digit)) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

impl OpenColumn {
    /// Stores the latest value, once its moment is over.
    fn settle(&mut self) {
        let Some((Moment { simulation, at }, tick)) = self.latest.take() else { return };
        if (simulation, &self.value) != (self.stored.0, &self.stored.1) {
            let head = [simulation as u64, at, tick, self.value.len() as u64].map(u64::to_le_bytes);
            self.chunk.extend_from_slice(head.as_flattened());
            self.chunk.extend(&self.value);
            self.stored.0 = simulation;
            std::mem::swap(&mut self.stored.1, &mut self.value);
        }
    }

    fn add(&mut self, moment: Moment, tick: u64, value: &[u8]) {
        if self.latest.is_some_and(|(latest, _)| latest != moment) {
            self.settle();
        }
        self.latest = Some((moment, tick));
        value.clone_into(&mut self.value);
        self.column.lines = self.column.lines.saturating_add(1);
        if self.column.levels != [true; 2] {
            self.column.levels[0] |= value.iter().all(|digit| *digit == b'0');
            self.column.levels[1] |= value.contains(&b'1');
        }
    }
}

impl Traces {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            all: BTreeMap::new(),
            store: tempfile::tempfile_in(crate::tools::scratch()?.path())?.into(),
            length: 0,
        })
    }

    /// Takes in the files that the monitors wrote during `test`. Returns false if one of them makes no sense.
    /// A file that is the same as for one of the `known` traces is not read again.
    pub fn take(
        &mut self,
        test: usize,
        recording: &Recording,
        has_time: bool,
        known: &TracesByKey,
    ) -> io::Result<bool> {
        for ((module, instance), path) in &recording.traces {
            let (key, mut hasher) = (TraceKey { test, module: *module, instance: instance.clone() }, Xxh3::new());
            io::copy(&mut lines_of(path)?, &mut hasher)?;
            let file = hasher.digest128();
            let trace = match known.get(&key).filter(|known| known.file == file) {
                Some(known) => Some(Arc::clone(known)),
                None => self.read(path, has_time)?.map(|trace| Arc::new(Trace { file, ..trace })),
            };
            let Some(trace) = trace else { return Ok(false) };
            self.all.insert(key, trace);
            std::fs::remove_file(path)?;
        }
        Ok(true)
    }

    fn flush(&mut self, open: &mut OpenColumn) -> io::Result<()> {
        self.store.write_all(&open.chunk)?;
        open.column.digest = xxh3_64_with_seed(&open.chunk, open.column.digest);
        open.column.chunks.push(Chunk { store: Arc::clone(&self.store), start: self.length, length: open.chunk.len() });
        self.length += open.chunk.len() as u64;
        open.chunk.clear();
        Ok(())
    }

    fn read(&mut self, path: &Path, has_time: bool) -> io::Result<Option<Trace>> {
        let (mut reader, mut line) = (lines_of(path)?, Vec::new());
        let (mut columns, mut windows) = (IndexMap::<Vec<u8>, OpenColumn>::new(), Vec::<Range<u64>>::new());
        let (mut head, mut now) = (Vec::new(), (0, 0));
        // Most columns are a plain number, and those are found without hashing.
        let (mut last, mut by_number) = (Moment::default(), [None; 1024]);
        while reader.read_until(b'\n', &mut line)? > 0 && line.pop() == Some(b'\n') {
            if line == b"start" {
                windows.push(0..u64::MAX);
                line.clear();
                continue;
            }
            // Most lines start with the same time and tick as the one before.
            if !line.starts_with(&head) || head.is_empty() {
                let Some((time, tick, length)) = head_of(&line) else { return Ok(None) };
                now = (time, tick);
                line[..length].clone_into(&mut head);
            }
            let (simulation, (time, tick), rest) = (windows.len().saturating_sub(1), now, &line[head.len()..]);
            let (name, value) = rest.split_at(rest.iter().position(|byte| *byte == b' ').unwrap_or(rest.len()));
            let Some(window) = windows.last_mut() else { return Ok(None) };
            let moment = Moment { simulation, at: if has_time { time } else { tick } };
            // Simulations that run side by side write to the same file.
            if std::mem::replace(&mut last, moment) > moment {
                return Ok(None);
            }
            match (name, value.get(1..)) {
                (b"from", None) => window.start = moment.at + u64::from(!has_time),
                (b"until", None) => window.end = moment.at,
                (_, None) => return Ok(None),
                (_, Some(value)) => {
                    let mut find = || {
                        let known = columns.get_index_of(name);
                        known.unwrap_or_else(|| columns.insert_full(name.to_vec(), OpenColumn::default()).0)
                    };
                    let at = match number(name).and_then(|number| by_number.get_mut(number as usize)) {
                        Some(known) => *known.get_or_insert_with(find),
                        None => find(),
                    };
                    columns[at].add(moment, tick, value);
                    if columns[at].chunk.len() >= CHUNK_BYTES {
                        self.flush(&mut columns[at])?;
                    }
                }
            }
            line.clear();
        }
        let mut trace = Trace { windows, ..Trace::default() };
        for (name, mut open) in columns {
            open.settle();
            self.flush(&mut open)?;
            let Some(signal) = name.split(|byte| *byte == b'.').next().and_then(number) else { return Ok(None) };
            let column = Column { signal: signal as usize, ..open.column };
            trace.columns.insert(crate::tools::text::owned(name), column);
        }
        trace.columns.sort_by(|one, ours, other, theirs| {
            (ours.signal, one.len(), one).cmp(&(theirs.signal, other.len(), other))
        });
        Ok(Some(trace))
    }
}

/// Reads one column's changes in their order.
struct Cursor<'c> {
    chunks: std::slice::Iter<'c, Chunk>,
    chunk: Vec<u8>,
    offset: usize,
    /// The next change has this moment and tick, and its value lies here in the chunk.
    next: Option<(Moment, u64, Range<usize>)>,
}

impl Cursor<'_> {
    fn advance(&mut self) -> io::Result<()> {
        self.next = None;
        while self.offset == self.chunk.len() {
            let Some(Chunk { store, start, length }) = self.chunks.next() else { return Ok(()) };
            self.chunk.resize(*length, 0);
            store.read_exact_at(&mut self.chunk, *start)?;
            self.offset = 0;
        }
        let head = self.chunk[self.offset..][..HEAD_BYTES].as_chunks().0;
        let [simulation, at, tick, length] = [0, 1, 2, 3].map(|field| u64::from_le_bytes(head[field]));
        let value = self.offset + HEAD_BYTES..self.offset + HEAD_BYTES + length as usize;
        self.offset = value.end;
        self.next = Some((Moment { simulation: simulation as usize, at }, tick, value));
        Ok(())
    }
}

/// Calls `visit` for each moment in which one of the `columns` changes, with the tick and with what each then holds.
/// A column that has had no value yet is empty.
pub fn replay(columns: &[&Column], mut visit: impl FnMut(Moment, u64, &[String]) -> ControlFlow<()>) -> io::Result<()> {
    let mut cursors = Vec::new();
    for column in columns {
        let mut cursor = Cursor { chunks: column.chunks.iter(), chunk: Vec::new(), offset: 0, next: None };
        cursor.advance()?;
        cursors.push(cursor);
    }
    let mut values = vec![String::new(); columns.len()];
    while let Some((moment, tick)) =
        cursors.iter().filter_map(|cursor| cursor.next.as_ref().map(|next| (next.0, next.1))).min()
    {
        for (cursor, value) in cursors.iter_mut().zip(&mut values) {
            if let Some((_, _, bytes)) = cursor.next.take_if(|next| next.0 == moment) {
                value.clear();
                value.extend(cursor.chunk[bytes].iter().map(|&digit| char::from(digit)));
                cursor.advance()?;
            }
        }
        if visit(moment, tick, &values).is_break() {
            break;
        }
    }
    Ok(())
}

//! The saved run: one SQLite file that stands alone. `docs/formats.md` describes it.

#[cfg(test)]
mod tests;

use std::path::Path;
use std::time::Duration;

use faultloc_core::program::MAX_ELEMENTS;
use faultloc_core::test::{MAX_HITS, MAX_TESTS};
use faultloc_core::{Element, Function, Program, Run, SourceFile, Test};
use roaring::RoaringBitmap;
use rusqlite::{Connection, MAIN_DB, OpenFlags, Row, params};
use serde::Serialize;
use serde::de::{DeserializeOwned, IntoDeserializer};

use crate::ReadError;

pub const VERSION: i64 = 1;
/// "floc", in SQLite's header.
const APPLICATION: i64 = 0x666c_6f63;

const TABLES: &str = "
    CREATE TABLE parts (name TEXT PRIMARY KEY, json TEXT NOT NULL);
    CREATE TABLE files (id INTEGER PRIMARY KEY, path TEXT NOT NULL, is_test INTEGER NOT NULL, text TEXT);
    CREATE TABLE functions (id INTEGER PRIMARY KEY, file INTEGER NOT NULL, name TEXT NOT NULL, line INTEGER NOT NULL,
        end_line INTEGER NOT NULL, parameters INTEGER NOT NULL, locals INTEGER NOT NULL);
    CREATE TABLE elements (id INTEGER PRIMARY KEY, file INTEGER NOT NULL, function INTEGER, line INTEGER NOT NULL,
        end_line INTEGER NOT NULL, start_column INTEGER NOT NULL, kind TEXT NOT NULL, size INTEGER NOT NULL);
    CREATE TABLE tests (id INTEGER PRIMARY KEY, name TEXT NOT NULL, verdict TEXT NOT NULL,
        nanoseconds INTEGER NOT NULL, failure TEXT, covered BLOB NOT NULL);
";

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The whole file, for the caller to put in place at once.
pub fn to_bytes(run: &Run) -> Result<Vec<u8>> {
    let mut database = Connection::open_in_memory()?;
    database.execute_batch(&format!(
        "PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {VERSION}; BEGIN; {TABLES}"
    ))?;
    let mut insert = database.prepare("INSERT INTO parts VALUES (?, ?)")?;
    insert.execute(("about", serde_json::to_string(&run.about)?))?;
    insert.execute(("warnings", serde_json::to_string(&run.warnings)?))?;
    insert.execute(("evidence", serde_json::to_string(&run.evidence)?))?;

    insert = database.prepare("INSERT INTO files VALUES (?, ?, ?, ?)")?;
    for (id, file) in (0_u32..).zip(&run.program.files) {
        insert.execute(params![id, file.path, file.is_test, file.text])?;
    }
    insert = database.prepare("INSERT INTO functions VALUES (?, ?, ?, ?, ?, ?, ?)")?;
    for (id, function) in (0_u32..).zip(&run.program.functions) {
        insert.execute(params![
            id,
            function.file,
            function.name,
            function.line,
            function.end_line,
            function.parameters,
            function.locals
        ])?;
    }
    insert = database.prepare("INSERT INTO elements VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
    for (id, element) in (0_u32..).zip(&run.program.elements) {
        insert.execute(params![
            id,
            element.file,
            element.function,
            element.line,
            element.end_line,
            element.column,
            name_of(element.kind)?,
            element.size
        ])?;
    }
    insert = database.prepare("INSERT INTO tests VALUES (?, ?, ?, ?, ?, ?)")?;
    for (id, test) in (0_u32..).zip(&run.tests) {
        let (mut covered, mut bytes) = (test.covered.clone(), Vec::new());
        covered.optimize();
        covered.serialize_into(&mut bytes)?;
        let failure = test
            .failure
            .as_ref()
            .map(serde_json::to_string)
            .transpose()?;
        let nanoseconds = i64::try_from(test.duration.as_nanos()).unwrap_or(i64::MAX);
        insert.execute(params![
            id,
            test.id.as_str(),
            name_of(test.verdict)?,
            nanoseconds,
            failure,
            bytes
        ])?;
    }
    drop(insert);
    database.execute_batch("COMMIT")?;
    Ok(database.serialize(MAIN_DB)?.to_vec())
}

pub fn read(path: &Path) -> std::result::Result<Run, ReadError> {
    // SQLite's own words for a missing or unreadable file name no cause.
    std::fs::File::open(path).map_err(|error| ReadError::new(path, error))?;
    let damaged = |error| {
        ReadError::new(
            path,
            format!("it is damaged: {error}. `faultloc run` makes a new one"),
        )
    };
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
        .map_err(|error| damaged(error.into()))?;
    let header = |name| database.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
    match (header("application_id"), header("user_version")) {
        (Ok(APPLICATION), Ok(1..=VERSION)) => read_tables(&database).map_err(damaged),
        (Ok(APPLICATION), Ok(version)) => Err(ReadError::new(
            path,
            format!(
                "its header gives format version {version}, and this faultloc reads up to {VERSION}. Upgrade faultloc"
            ),
        )),
        (Err(error), _) if error.sqlite_error_code() != Some(rusqlite::ErrorCode::NotADatabase) => {
            Err(damaged(format!("in its header, {error}").into()))
        }
        _ => Err(ReadError::new(
            path,
            "its header is not that of a saved run; give a run.db or a folder of GZoltar's coverage",
        )),
    }
}

fn read_tables(database: &Connection) -> Result<Run> {
    let files = rows(database, "files", MAX_ELEMENTS, |row| {
        Ok(SourceFile {
            path: row.get(1)?,
            is_test: row.get(2)?,
            text: row.get(3)?,
        })
    })?;
    let functions = rows(database, "functions", MAX_ELEMENTS, |row| {
        let (_, file, name, line, end_line, parameters, locals): (u32, _, _, _, _, _, _) =
            row.try_into()?;
        Ok(Function {
            file,
            name,
            line,
            end_line,
            parameters,
            locals,
        })
    })?;
    let elements = rows(database, "elements", MAX_ELEMENTS, |row| {
        let (_, file, function, line, end_line, column): (u32, _, _, _, _, _) = row.try_into()?;
        Ok(Element {
            file,
            function,
            line,
            end_line,
            column,
            kind: named(row, 6)?,
            size: row.get(7)?,
        })
    })?;
    let mut hits = 0;
    let tests = rows(database, "tests", MAX_TESTS, |row| {
        let covered = RoaringBitmap::deserialize_from(row.get_ref(5)?.as_blob()?)?;
        hits += covered.len();
        if hits > MAX_HITS {
            return Err(format!("the hits pass the limit of {MAX_HITS}").into());
        }
        let failure = row
            .get_ref(4)?
            .as_str_or_null()?
            .map(serde_json::from_str)
            .transpose()?;
        let duration = Duration::from_nanos(row.get::<_, i64>(3)?.try_into()?);
        Ok(Test {
            id: row.get::<_, String>(1)?.into(),
            verdict: named(row, 2)?,
            failure,
            duration,
            covered,
        })
    })?;
    let run = Run {
        program: Program {
            files,
            functions,
            elements,
        },
        tests,
        evidence: part(database, "evidence")?,
        warnings: part(database, "warnings")?,
        about: part(database, "about")?,
        ..Run::default()
    };
    run.check()?;
    Ok(run)
}

fn rows<T>(
    database: &Connection,
    table: &str,
    limit: usize,
    mut read: impl FnMut(&Row) -> Result<T>,
) -> Result<Vec<T>> {
    let mut all = Vec::new();
    let mut fill = || -> Result<()> {
        let mut query = database.prepare(&format!("SELECT * FROM {table} ORDER BY id"))?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            if all.len() == limit {
                return Err(format!("the rows pass the limit of {limit}").into());
            }
            if row.get::<_, u32>(0)? as usize != all.len() {
                return Err("the row is missing".into());
            }
            all.push(read(row)?);
        }
        Ok(())
    };
    match fill() {
        Ok(()) => Ok(all),
        Err(error) => Err(format!("in row {} of table {table}, {error}", all.len()).into()),
    }
}

fn part<T: DeserializeOwned>(database: &Connection, name: &str) -> Result<T> {
    let read = || -> Result<T> {
        let json: String =
            database.query_row("SELECT json FROM parts WHERE name = ?", [name], |row| {
                row.get(0)
            })?;
        Ok(serde_json::from_str(&json)?)
    };
    read().map_err(|error| format!("in row {name} of table parts, {error}").into())
}

fn name_of(variant: impl Serialize) -> Result<String> {
    Ok(serde_json::from_value(serde_json::to_value(variant)?)?)
}

fn named<T: DeserializeOwned>(row: &Row, column: usize) -> Result<T> {
    let name: serde::de::value::StrDeserializer<serde::de::value::Error> =
        row.get_ref(column)?.as_str()?.into_deserializer();
    Ok(T::deserialize(name)?)
}

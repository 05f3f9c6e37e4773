//! Reads a database of an older format through views, or migrates it to today's.

use anyhow::Result;
use rusqlite::{Connection, Transaction, TransactionBehavior};

pub const FORMAT: u32 = 2;
pub const SCHEMA: &str = include_str!("schema.sql");
const NEW_TABLES: [&str; 3] = ["outcomes", "judgements", "boogie_runs"];

pub fn format_of(connection: &Connection) -> Result<u32> {
    Ok(connection.pragma_query_value(None, "user_version", |row| row.get(0))?)
}

/// Shows format 1 as format 2, to this connection alone.
pub fn add_views(connection: &Connection) -> Result<()> {
    Ok(connection.execute_batch(include_str!("format_1.sql"))?)
}

/// Lets a reader go on with the real tables, once another bitmoth has migrated the file.
pub fn drop_outdated_views(connection: &Connection) -> Result<()> {
    if format_of(connection)? == FORMAT {
        for view in NEW_TABLES.iter().chain(&["inputs"]) {
            connection.execute_batch(&format!("DROP VIEW IF EXISTS temp.{view}"))?;
        }
    }
    Ok(())
}

/// Turns format 1 into format 2. It is one transaction, so SQLite undoes a migration that is killed halfway.
pub fn migrate(connection: &Connection) -> Result<()> {
    let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
    // Another bitmoth may have migrated the file while we waited for the lock.
    if format_of(&transaction)? == 1 {
        add_views(&transaction)?;
        let copy = |table| format!("INSERT INTO main.{table} SELECT * FROM temp.{table}; DROP VIEW temp.{table};");
        transaction.execute_batch(&format!(
            "DROP VIEW temp.inputs; ALTER TABLE bases RENAME TO inputs; {SCHEMA} {}
            DROP TABLE verdicts; DELETE FROM notes WHERE name GLOB 'runs *' OR name = 'boogie format';",
            NEW_TABLES.map(copy).concat()
        ))?;
    }
    Ok(transaction.commit()?)
}

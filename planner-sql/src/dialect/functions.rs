//! Each engine's built-in functions, by kind. `harness/run functions ENGINE` prints a list; Impala's is by hand.

use std::sync::OnceLock;

use planner_core::DataType;
use rustc_hash::FxHashMap;

use super::Rules;

/// What a function does to rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FunctionKind {
    /// One value for each row, which its arguments decide.
    Scalar(DataType),
    /// Another value each time that it is called.
    Volatile,
    Aggregate,
    /// Any number of rows for each row.
    Generator,
}

/// Names, each of the kind that last stood before a colon.
#[derive(Debug)]
pub(super) struct List {
    text: &'static str,
    kinds: OnceLock<FxHashMap<&'static str, FunctionKind>>,
}

pub(super) static IMPALA: List = List::new(include_str!("impala.txt"));
pub(super) static SPARK: List = List::new(include_str!("spark.txt"));
pub(super) static DUCKDB: List = List::new(include_str!("duckdb.txt"));
pub(super) static DATAFUSION: List = List::new(include_str!("datafusion.txt"));

impl List {
    const fn new(text: &'static str) -> Self {
        Self { text, kinds: OnceLock::new() }
    }

    fn read(&self) -> FxHashMap<&'static str, FunctionKind> {
        let (mut kinds, mut kind) = (FxHashMap::default(), FunctionKind::Volatile);
        for word in self.text.split_ascii_whitespace() {
            match word.strip_suffix(':') {
                None => _ = kinds.insert(word, kind),
                Some("volatile") => kind = FunctionKind::Volatile,
                Some("aggregate") => kind = FunctionKind::Aggregate,
                Some("generator") => kind = FunctionKind::Generator,
                Some("scalar") => kind = FunctionKind::Scalar(DataType::Unknown),
                Some(name) => kind = FunctionKind::Scalar(name.parse().unwrap_or(DataType::Opaque)),
            }
        }
        kinds
    }
}

impl Rules {
    /// The kind of a built-in function, by its name in lower case.
    pub(crate) fn function(&self, name: &str) -> Option<FunctionKind> {
        self.functions.kinds.get_or_init(|| self.functions.read()).get(name).copied()
    }
}

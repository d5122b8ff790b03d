//! Spark's words and remedies.

use planner_core::Engine;

use crate::advice::{Advice, Pricing, Remedy, Threshold};
use crate::model::Severity;

pub(crate) static ADVICE: Advice = Advice {
    name: "Spark",
    host: "executor",
    instance: "task",
    release: |_| (Engine::spark(), Pricing::USUAL),
    threshold: Some(Threshold {
        option: ("spark.sql.autoBroadcastJoinThreshold", "10m"),
        timeout: ("spark.sql.broadcastTimeout", 300.0),
        use_statistics: "SET spark.sql.cbo.enabled=true;",
        switched_off: "broadcasts are switched off by spark.sql.autoBroadcastJoinThreshold=-1.",
        overestimated: "Spark broadcasts only what it expects to be under spark.sql.autoBroadcastJoinThreshold \
            ({threshold}), and without statistics it goes by the size of whole files.",
        switched_late: "Spark expected that side to be over spark.sql.autoBroadcastJoinThreshold ({threshold}), \
            so adaptive execution saw its size only once both sides were being shuffled.",
        underestimated: "a BROADCAST hint or broadcast() call asked for it, or Spark expected it to be under \
            spark.sql.autoBroadcastJoinThreshold ({threshold}), as it goes by compressed files.",
        wrong_side: "a hint names that side, or Spark expected it to be the smaller.",
    }),
    shows_numbers: false,
    assumed_hosts: 10,
    // A broadcast passes through the driver, and a shuffle can be read where it was written.
    wrong_mode_factor: 2.0,
    // Spark's own. Coalesced partitions of even data can differ by nearly as much.
    skew_factor: 5.0,
    scan_skew: Severity::Note,
    min_share: 0.05,
    broadcast: Remedy {
        advice: "broadcast the smaller side, with any one of these. A hint must name a table by its alias, if it \
            has one.",
        paste: &["SELECT /*+ BROADCAST({name}) */ ...", "{name}.hint(\"broadcast\")"],
    },
    partition: Remedy {
        advice: "have it sorted and merged, in SQL or on its DataFrame, and remove any hint that broadcasts it. \
            A hint must name a table by its alias, if it has one.",
        paste: &["SELECT /*+ MERGE({name}) */ ...", "{name}.hint(\"merge\")"],
    },
    swap: Remedy {
        advice: "let the smaller side build, in SQL or on its DataFrame, and remove any hint on the larger. A hint \
            must name a table by its alias, if it has one.",
        paste: &["SELECT /*+ SHUFFLE_HASH({name}) */ ...", "{name}.hint(\"shuffle_hash\")"],
    },
    reorder: Remedy {
        advice: "write the selective join first, as Spark keeps the written order. `planner hint` does that for a script.",
        paste: &["SELECT ... FROM {first} JOIN {selective}{on} JOIN ..."],
    },
    split_skew: Some(Remedy {
        advice: "let adaptive execution split the large partitions.",
        paste: &[
            "SET spark.sql.adaptive.enabled=true;",
            "SET spark.sql.adaptive.skewJoin.enabled=true;",
            "SET spark.sql.adaptive.forceOptimizeSkewedJoin=true;",
            "SET spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes={bytes};",
            "SET spark.sql.adaptive.advisoryPartitionSizeInBytes={bytes};",
            // A partition can only be split between the tasks that wrote it.
            "SET spark.sql.files.minPartitionNum={senders};",
        ],
    }),
    spill: Remedy {
        advice: "give each task less, with more and smaller partitions; or give the executors more memory.",
        paste: &[
            "SET spark.sql.shuffle.partitions={partitions};",
            "SET spark.sql.adaptive.advisoryPartitionSizeInBytes={bytes};",
        ],
    },
    filter_wait: None,
    filter_size: None,
    where_sizes_are: "The event log of a run (spark.eventLog.enabled) has all sizes, with times, skew and spills. \
        Failing that, paste df.explain(\"formatted\") after the DataFrame has run, or EXPLAIN COST.",
    where_hosts_are: "Give --hosts N, or the event log.",
    assumed_row_sizes: "Where no exchange measured a side's bytes, its rows are taken at 12 bytes a column.",
};

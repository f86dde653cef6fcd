//! skep's queries on an Apache DataFusion Ballista cluster.

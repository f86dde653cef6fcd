//! Functions without arguments, which tell of the session or make something up.

use std::sync::Arc;

use arrow::array::StringViewArray;
use skep_types::HiveType;
use uuid::Uuid;

use crate::function::Builtin;
use crate::kernel::TextBuilder;
use crate::{Call, Result, Scalar};

pub(crate) static FUNCTIONS: &[Builtin] = &[
    Builtin::scalar("current_database", "current_database()", "The database that USE chose.", |call| {
        text(call, &call.context.database)
    }),
    Builtin::scalar("current_user", "current_user()", "The user who runs skep.", |call| text(call, &call.context.user))
        .aliases(&["logged_in_user"]),
    Builtin::scalar("version", "version()", "The version of Hive that skep follows, then skep's own.", |call| {
        text(call, concat!("3.1.3 skep-", env!("CARGO_PKG_VERSION")))
    }),
    Builtin::scalar("uuid", "uuid()", "A new random UUID for each row.", uuid),
];

fn text(call: &Call, text: &str) -> Result<Scalar> {
    call.arity(0..=0)?;
    Ok(Scalar::constant(Vec::new(), HiveType::String, Arc::new(StringViewArray::from(vec![text]))))
}

pub(crate) fn uuid(call: &Call) -> Result<Scalar> {
    call.arity(0..=0)?;
    let scalar = Scalar::new(Vec::new(), HiveType::String, |_, rows| {
        let mut ids = TextBuilder::new(rows);
        (0..rows).for_each(|_| ids.push(Some(Uuid::new_v4().hyphenated().encode_lower(&mut Uuid::encode_buffer()))));
        ids.finish()
    });
    Ok(Scalar { volatile: true, ..scalar })
}

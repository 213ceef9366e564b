//! Reads the time at which a usage limit ends, which Codex gives only as clock text.

use std::sync::LazyLock;

use jiff::ZonedDateTime;
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use regex_lite::Regex;

use super::pattern;

/// `zone` is Codex's `TZ`, in which it prints times.
pub fn wait_ms(message: &str, zone: Option<&str>) -> Option<u64> {
    let named = zone.and_then(|zone| TimeZone::get(zone).or_else(|_| TimeZone::posix(zone)).ok());
    until_ms(message, &jiff::Timestamp::now().to_zoned_datetime(named.unwrap_or_else(TimeZone::system)))
}

/// Codex prints "9:20 AM" for today and "Jan 4th, 2027 3:38 PM" otherwise.
fn until_ms(message: &str, now: &ZonedDateTime) -> Option<u64> {
    static CLOCK: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"try again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)"));
    let found = CLOCK.captures(message)?;
    let moment = match found.get(1).zip(found.get(2)) {
        Some((day, year)) => {
            DateTime::strptime("%b %d %Y %I:%M %p", format!("{} {} {}", day.as_str(), year.as_str(), &found[3])).ok()?
        }
        None => now.date().to_datetime(Time::strptime("%I:%M %p", &found[3]).ok()?),
    };
    let wait = now.duration_until(&moment.to_zoned_datetime(now.time_zone().clone()).ok()?);
    // The seconds are cut off, and a retry that comes early fails again.
    Some(u64::try_from(wait.as_millis() + 59_000).unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_time_is_waited_out_to_the_end_of_its_minute() {
        let now = jiff::civil::date(2027, 1, 2)
            .at(9, 0, 0, 0)
            .to_zoned_datetime(TimeZone::fixed(jiff::tz::offset(5)))
            .unwrap();
        assert_eq!(until_ms("or try again at 9:20 AM.", &now), Some(20 * 60_000 + 59_000));
        assert_eq!(until_ms("Try again at Jan 3rd, 2027 12:00 PM.", &now), Some(27 * 3_600_000 + 59_000));
        assert_eq!(until_ms("try again at 8:00 AM", &now), Some(0));
    }
}

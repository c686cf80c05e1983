//! The flags of a source that is a Helm chart.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use capstan_api::{
    Error, Result,
    build::v1::{Chart, Source, Values, values::From},
};

use crate::files;

/// The heading of these flags in the help.
pub const CHARTS: &str = "Charts";

/// Which chart, and its release and values.
#[derive(clap::Args, Default)]
#[command(about = None, long_about = None)]
pub struct ChartArgs {
    /// The release's name [default: the set's, or release-name]
    #[arg(long, value_name = "NAME", help_heading = CHARTS)]
    release: Option<String>,
    /// A file of values, or - for standard input; a later one wins
    #[arg(long, value_name = "FILE", help_heading = CHARTS)]
    values: Vec<PathBuf>,
    /// Set values as `helm --set` does; they win over files
    #[arg(long, value_name = "KEY=VALUE", help_heading = CHARTS)]
    value: Vec<String>,
    /// Set values that are strings
    #[arg(long, value_name = "KEY=VALUE", help_heading = CHARTS)]
    value_string: Vec<String>,
    /// Set values from JSON
    #[arg(long, value_name = "KEY=JSON", help_heading = CHARTS)]
    value_json: Vec<String>,
    /// Set a value to the content of a file
    #[arg(long, value_name = "KEY=FILE", help_heading = CHARTS)]
    value_file: Vec<String>,
    /// The repository in which SOURCE is the name of a chart
    #[arg(long, value_name = "URL", help_heading = CHARTS)]
    repo: Option<String>,
    /// The version of a chart in a repository or registry [default: the newest]
    #[arg(long, value_name = "RANGE", help_heading = CHARTS)]
    chart_version: Option<String>,
    /// Leave out the files in crds/
    #[arg(long, help_heading = CHARTS)]
    skip_crds: bool,
    /// Do not check the values against the chart's schema
    #[arg(long, help_heading = CHARTS)]
    skip_schema: bool,
}

impl ChartArgs {
    /// The values are in the order of their strength in Helm, whatever the order of the flags.
    pub fn chart(&self) -> Result<Option<Chart>> {
        let of = |from| Values { from: Some(from), ..Values::default() };
        let mut values = Vec::new();
        for file in &self.values {
            let text = match file.to_str() {
                Some("-") => files::decode("<stdin>", &files::read("<stdin>", Ok(io::stdin().lock()))?)?,
                _ => files::text("the values", file)?,
            };
            values.push(Values { name: file.display().to_string(), ..of(From::Text(text)) });
        }
        values.extend(self.value_json.iter().cloned().map(From::SetJson).map(of));
        values.extend(self.value.iter().cloned().map(From::Set).map(of));
        values.extend(self.value_string.iter().cloned().map(From::SetString).map(of));
        for pair in &self.value_file {
            let (key, file) = pair.split_once('=').ok_or_else(|| Error::bad_request("--value-file takes KEY=FILE"))?;
            values.push(Values { key: key.into(), ..of(From::Content(files::read(file, fs::File::open(file))?)) });
        }
        let chart = Chart {
            name: String::new(),
            version: self.chart_version.clone().unwrap_or_default(),
            release: self.release.clone().unwrap_or_default(),
            values,
            skip_crds: self.skip_crds,
            skip_schema: self.skip_schema,
        };
        Ok(Some(chart).filter(|chart| *chart != Chart::default()))
    }

    /// Whether `--repo` is given.
    pub fn has_repository(&self) -> bool {
        self.repo.is_some()
    }

    /// Whether standard input carries values.
    pub fn reads_standard_input(&self) -> bool {
        self.values.iter().any(|file| file == Path::new("-") || files::is_standard_input(file))
    }

    /// The source, if `argument` names a chart in `--repo`, or as REPOSITORY/NAME in one that helm knows.
    pub fn in_repository(&self, argument: &str, options: &Source) -> Option<Source> {
        let known = || {
            let (repository, name) =
                argument.split_once('/').filter(|(_, name)| !name.contains('/') && !Path::new(argument).exists())?;
            Some((capstan_build::helm_repository(repository)?, name))
        };
        let (url, name) = self.repo.clone().map(|url| (url, argument)).or_else(known)?;
        let chart = Chart { name: name.into(), ..options.chart.clone().unwrap_or_default() };
        Some(Source { url, chart: Some(chart), ..options.clone() })
    }
}

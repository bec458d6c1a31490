//! Joins the files in `assets/` and a page's data into one HTML file.

const TEMPLATE: &str = include_str!("assets/page.html");
const STYLES: [&str; 2] = [include_str!("assets/page.css"), include_str!("assets/charts.css")];

macro_rules! scripts {
    ($($name:literal),*) => { [$(include_str!(concat!("assets/", $name, ".js"))),*] };
}

/// They share one scope, so their imports and exports are left out. Each comes after those that it uses.
const SCRIPTS: &[&str] = &scripts![
    "dom",
    "format",
    "charts",
    "hints",
    "table",
    "summary",
    "tasks",
    "load",
    "lanes",
    "lanes_view",
    "job",
    "steering",
    "timeline_key",
    "timeline",
    "histograms",
    "memory",
    "chains",
    "startup",
    "platform",
    "comparison",
    "main"
];

/// `data` is JSON. `title` and `verdict` can be read without running the script.
pub fn page(title: &str, verdict: &str, data: &str) -> String {
    // What is filled in is never searched again, so a name that looks like a placeholder stays as it is.
    let pieces = TEMPLATE.split("@@").enumerate().map(|(at, piece)| match piece {
        _ if at % 2 == 0 => piece.to_owned(),
        "title" => escaped(title),
        "verdict" => escaped(verdict),
        "style" => format!("<style>\n{}</style>", STYLES.concat()),
        // Without `<`, nothing in the data can end its element or open a comment.
        "data" => {
            format!("<script id=\"data\" type=\"application/json\">{}</script>", data.replace('<', "\\u003c"))
        }
        _ => format!(
            "<script type=\"module\">\n{}</script>",
            SCRIPTS.iter().map(|text| plain(text)).collect::<String>()
        ),
    });
    pieces.collect()
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// A module without its `import` statements and `export` words.
fn plain(module: &str) -> String {
    let mut in_import = false;
    let lines = module.split_inclusive('\n').filter(|line| {
        let is_import = in_import || line.starts_with("import ");
        in_import = is_import && !line.trim_end().ends_with(';');
        !is_import
    });
    lines.map(|line| line.strip_prefix("export ").unwrap_or(line)).collect()
}

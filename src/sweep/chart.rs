//! Curves over one axis, as CSV and as SVG.

use plotters::coord::Shift;
use plotters::prelude::*;

use crate::error::{Error, Result};

/// Okabe and Ito's colours, which stay apart with the common kinds of colour blindness.
const COLOURS: [RGBColor; 5] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(0, 0, 0),
];
const SIZE: (u32, u32) = (800, 440);
const LEGEND_WIDTH: u32 = 170;
const FONT: &str = "sans-serif";

type Drawn = std::result::Result<(), Box<dyn std::error::Error>>;

#[derive(Debug, PartialEq)]
pub struct Chart {
    /// The name of its files.
    pub name: String,
    pub title: String,
    /// What x and y measure.
    axes: [&'static str; 2],
    xs: Vec<f64>,
    /// A curve named "a, b" is a variant of the curve "a": it has the same colour, and is dashed.
    pub curves: Vec<(&'static str, Vec<Option<f64>>)>,
}

impl Chart {
    pub fn new(name: String, title: String, axes: [&'static str; 2], xs: &[f64]) -> Self {
        Self { name, title, axes, xs: xs.to_vec(), curves: Vec::new() }
    }

    /// Draws a curve for each name. `y` gives the figure, if any, of the n-th curve at the n-th x.
    pub fn with(mut self, names: &[&'static str], y: impl Fn(usize, usize) -> Option<f64>) -> Self {
        let curve = |(curve, &name)| (name, (0..self.xs.len()).map(|point| y(curve, point)).collect());
        self.curves = names.iter().enumerate().map(curve).collect();
        self
    }

    pub fn write_csv(&self, file: &mut dyn std::io::Write) -> std::io::Result<()> {
        let mut writer = csv::Writer::from_writer(file);
        writer.write_record([self.axes[0]].into_iter().chain(self.curves.iter().map(|(name, _)| *name)))?;
        for (at, x) in self.xs.iter().enumerate() {
            let ys = self.curves.iter().map(|(_, ys)| ys[at].map_or(String::new(), |y| format!("{y:.2}")));
            writer.write_record([x.to_string()].into_iter().chain(ys))?;
        }
        writer.flush()
    }

    pub fn svg(&self) -> Result<String> {
        let mut text = String::new();
        let drawn = self.draw(&SVGBackend::with_string(&mut text, SIZE).into_drawing_area());
        drawn.map_err(|error| Error::new(format!("cannot draw {}: {error}", self.name)))?;
        Ok(text)
    }

    fn draw(&self, page: &DrawingArea<SVGBackend<'_>, Shift>) -> Drawn {
        page.fill(&WHITE)?;
        let page = page.margin(8, 4, 4, 4).titled(&self.title, (FONT, 20))?;
        let (plot, legend) = page.split_horizontally(SIZE.0 - LEGEND_WIDTH);
        let top = self.curves.iter().flat_map(|(_, ys)| ys).flatten().copied().fold(0.1, f64::max);
        let mut axes = ChartBuilder::on(&plot)
            .margin(12)
            .x_label_area_size(44)
            .y_label_area_size(76)
            .build_cartesian_2d(self.xs[0]..self.xs[self.xs.len() - 1], 0.0..top * 1.04)?;
        axes.configure_mesh()
            .x_desc(self.axes[0])
            .y_desc(self.axes[1])
            .x_label_formatter(&|x| format!("{x}"))
            .y_label_formatter(&|y| format!("{}", (y * 100.0).round() / 100.0))
            .y_labels(8)
            .label_style((FONT, 16))
            .max_light_lines(0)
            .draw()?;

        let families: Vec<&str> =
            self.curves.iter().map(|(name, _)| *name).filter(|name| !name.contains(',')).collect();
        for (at, (name, ys)) in self.curves.iter().enumerate() {
            let family =
                families.iter().position(|family| name.split(',').next() == Some(family)).unwrap_or(at);
            let points = self.xs.iter().zip(ys).filter_map(|(&x, y)| Some(axes.backend_coord(&(x, (*y)?))));
            let (left, top) = page.get_base_pixel();
            let points: Vec<_> = points.map(|(x, y)| (x - left, y - top)).collect();
            curve(&page, &points, &points, family, name.contains(','))?;
            let y = 28 + 24 * at as i32;
            curve(&legend, &[(0, y), (36, y)], &[(18, y)], family, name.contains(','))?;
            legend.draw(&Text::new(*name, (44, y - 7), (FONT, 16)))?;
        }
        Ok(page.present()?)
    }
}

/// Each family has a marker as well as a colour.
fn curve(
    area: &DrawingArea<SVGBackend<'_>, Shift>,
    line: &[(i32, i32)],
    marks: &[(i32, i32)],
    family: usize,
    dashed: bool,
) -> Drawn {
    let colour = COLOURS[family % COLOURS.len()];
    if dashed {
        area.draw(&plotters::element::DashedPathElement::new(line.to_vec(), 5, 4, colour.stroke_width(2)))?;
    } else {
        area.draw(&PathElement::new(line, colour.stroke_width(2)))?;
    }
    let style = if dashed { colour.stroke_width(1) } else { colour.filled() };
    for &(x, y) in marks {
        match family % 4 {
            0 => area.draw(&Circle::new((x, y), 4, style))?,
            1 => area.draw(&Rectangle::new([(x - 3, y - 3), (x + 3, y + 3)], style))?,
            2 => area.draw(&TriangleMarker::new((x, y), 5, style))?,
            _ => area.draw(&Cross::new((x, y), 4, colour.stroke_width(2)))?,
        }
    }
    Ok(())
}

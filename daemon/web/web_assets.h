/* web_assets.h: the pages, scripts and style sheets that the build bundles from this folder. A hash
 * reads "sha256-...", and goes between single quotes in a content security policy. */
#pragma once

extern const char asset_picture_css[], asset_picture_js[];
extern const char asset_report_css[], asset_report_js[], asset_report_js_script_hash[];
extern const char asset_viewer_html[], asset_viewer_html_script_hash[],
    asset_viewer_html_style_hash[];

/* assets.h: the style sheets and scripts in this folder, which the build turns into strings. */
#pragma once

extern const char asset_flame_css[], asset_page_css[];
extern const char asset_units_js[], asset_flame_js[], asset_flame_alone_js[], asset_charts_js[],
    asset_page_js[];

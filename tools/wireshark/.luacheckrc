-- SPDX-License-Identifier: GPL-2.0-only
-- Only what every version of Lua has, and what Wireshark adds
std = "min"
max_line_length = 100
read_globals = {
	"ByteArray", "Field", "Proto", "ProtoExpert", "ProtoField", "Struct", "UInt64",
	"base", "expert", "register_postdissector",
}

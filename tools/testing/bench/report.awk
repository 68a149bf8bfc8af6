# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Turns measure.sh's lines into a table for each path, in which the first driver
# is compared with each other. The environment has the table of targets. Fails if
# a measurement of the first driver has no result.

function remember(kind, name) {
	if (!((kind, name) in known)) {
		known[kind, name]
		listed[kind, ++count[kind]] = name
	}
}

function median(key,    n) {
	n = samples[key]
	return (sample[key, int((n + 1) / 2)] + sample[key, int(n / 2) + 1]) / 2
}

function figure(key,    n, middle, spread) {
	n = samples[key]
	if (!n)
		return sprintf("%-16s", "no result")
	middle = median(key)
	if (n > 1)
		spread = sprintf("(%.0f%%)", 100 * (sample[key, n] - sample[key, 1]) / middle)
	return sprintf("%9." (middle < 10 ? 2 : 1) "f %-6s", middle, spread)
}

function comparison(ours, peer, path, cell,    a, b, ratio, goal, text) {
	a = ours SUBSEP path SUBSEP cell
	b = peer SUBSEP path SUBSEP cell
	goal = target[ours, peer, path, cell]
	if (!samples[a] || !samples[b])
		return sprintf("%7s %-18s", "-", goal ? "target " goal "x unknown" : "")
	ratio = unit[cell] == "us" ? median(b) / median(a) : median(a) / median(b)
	if (goal)
		text = "target " goal "x " (ratio >= goal ? "met" : "MISSED")
	return sprintf("%6.2fx %-18s", ratio, text)
}

function print_line(line) {
	sub(/ +$/, "", line)
	print line
}

function print_table(path,    c, d, cell, driver, line) {
	line = sprintf("\n%-17s", path)
	for (d = 1; d <= count["driver"]; d++)
		line = line sprintf(d > 1 ? "%13s%14s%19s" : "%13s%7s%s", listed["driver", d],
				    d > 1 ? "better by" : "", "")
	print_line(line)
	for (c = 1; c <= count["cell"]; c++) {
		cell = listed["cell", c]
		line = sprintf("  %-10s%-5s", cell, unit[cell])
		for (d = 1; d <= count["driver"]; d++) {
			driver = listed["driver", d]
			line = line "    " figure(driver SUBSEP path SUBSEP cell)
			if (d > 1)
				line = line comparison(listed["driver", 1], driver, path, cell)
		}
		print_line(line)
	}
}

BEGIN {
	for (row = split(ENVIRON["targets"], rows, "\n"); row; row--)
		if (split(rows[row], field, " "))
			target[field[1], field[2], field[3], field[4]] = field[5]
}

{
	remember("driver", $1)
	remember("path", $2)
	remember("cell", $3)
	unit[$3] = $4
}

$5 == "none" {
	lost = lost "\n  " $1 " " $2 " " $3 ":" substr($0, index($0, " none ") + 5)
	failed += $1 == listed["driver", 1]
	next
}

# Samples are kept in order.
{
	key = $1 SUBSEP $2 SUBSEP $3
	for (i = ++samples[key]; i > 1 && sample[key, i - 1] > $5 + 0; i--)
		sample[key, i] = sample[key, i - 1]
	sample[key, i] = $5 + 0
}

END {
	for (p = 1; p <= count["path"]; p++)
		print_table(listed["path", p])
	if (lost)
		print "\nWithout a result, and left out:" lost
	exit failed || !NR
}

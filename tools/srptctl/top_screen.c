// SPDX-License-Identifier: GPL-2.0
/* The full-screen view of "srptctl top": the table, and one row's histogram. */
#include <curses.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "arena.h"
#include "interval.h"
#include "output.h"
#include "top_screen.h"

#define WAITS_LINE 1
#define FIRST_ROW_LINE 3
#define MAX_BAR_LINES 10
#define LABEL_WIDTH 10
/* A blank line, a title and the headings go above the bars. */
#define CHART_HEAD_LINES 3
#define MIN_CHART_SCREEN 16

static SCREEN *screen;
/* The rows change places, so the chosen one is remembered by its name. */
static char *chosen;

static attr_t colour_of(enum stage stage)
{
	return COLOR_PAIR(stage + 1);
}

static void choose_colours(void)
{
	static const short colours[TOTAL] = { COLOR_YELLOW, COLOR_MAGENTA,
					      COLOR_CYAN };

	if (!output_has_colour() || start_color() == ERR ||
	    use_default_colors() == ERR)
		return;
	for (enum stage stage = 0; stage < TOTAL; stage++)
		init_pair(stage + 1, colours[stage], -1);
}

/* Returns false if there is no terminal that ncurses knows, to read and write. */
bool screen_open(void)
{
	if (!output_is_terminal() || !isatty(STDIN_FILENO))
		return false;
	screen = newterm(NULL, stdout, stdin);
	if (!screen)
		return false;
	cbreak();
	noecho();
	keypad(stdscr, true);
	curs_set(0);
	choose_colours();
	return true;
}

void screen_close(void)
{
	endwin();
	delscreen(screen);
	free(chosen);
}

/* Cuts @text off at the right edge, and returns the column after it. */
static int put(int line, int x, attr_t style, const char *text)
{
	if (line < LINES && x < COLS) {
		attrset(style);
		mvaddnstr(line, x, text, COLS - x);
	}
	return x + strlen(text);
}

static size_t chosen_index(const struct table *table)
{
	for (size_t i = 0; chosen && i < table->count; i++)
		if (!strcmp(row_name(&table->rows[i]), chosen))
			return i;
	return 0;
}

static void draw_heading(const struct table *table, enum column sort)
{
	int x = put(0, 0, A_BOLD, "srptctl top");

	put(0, x, A_NORMAL,
	    "   up, down: choose   left, right: sort   q: quit");
	x = 0;
	for (enum column column = 0; column < NR_COLUMNS; column++)
		x = 1 + put(FIRST_ROW_LINE - 1, x,
			    column == sort ? A_BOLD | A_UNDERLINE : A_BOLD,
			    table_cell(table, NULL, column));
}

static void draw_row(const struct table *table, const struct row *row, int line,
		     attr_t style)
{
	enum stage slowest = row_slowest_stage(row);
	int x = 0;

	for (enum column column = 0; column < NR_COLUMNS; column++) {
		bool marked = column == COLUMN_QUEUE + slowest &&
			      row->values[column] && style == A_NORMAL;

		if (column)
			x = put(line, x, style, " ");
		x = put(line, x, marked ? colour_of(slowest) : style,
			table_cell(table, row, column));
	}
}

static void draw_rows(const struct table *table, size_t index, size_t height)
{
	size_t first = index < height ? 0 : index - height + 1;

	for (size_t i = first; i < table->count && i < first + height; i++)
		draw_row(table, &table->rows[i], FIRST_ROW_LINE + i - first,
			 i == index ? A_REVERSE : A_NORMAL);
}

static const char *verdict(const struct row *row)
{
	const struct account *account = row->account;

	if (account->oldest_us >= STUCK_US)
		return format("a command is %s, and has waited %s",
			      stage_places[account->oldest_in],
			      duration(account->oldest_us));
	if (!account->items[COMMANDS])
		return "no command has ended";
	if (account_stable_wait(account))
		return format("writes wait %s for stable storage",
			      duration(account_stable_wait(account)));
	return format("most time is spent %s",
		      stage_places[row_slowest_stage(row)]);
}

static void draw_bars(const struct account *account, int line, int first,
		      int end)
{
	int width = (COLS - LABEL_WIDTH) / TOTAL;

	put(line, 0, A_NORMAL,
	    end < NR_BUCKETS ?
		    format("< %6s", duration(bucket_limit_us(end - 1))) :
		    "  longer");
	for (enum stage stage = 0; width > 1 && stage < TOTAL; stage++) {
		const struct histogram *histogram = &account->latency[stage];
		uint64_t all = histogram_count(histogram, 0, NR_BUCKETS);
		uint64_t count = histogram_count(histogram, first, end);
		size_t len = count ? howmany(count * (width - 1), all) : 0;

		put(line, LABEL_WIDTH + stage * width, colour_of(stage),
		    memset(arena_alloc(len + 1, 1), '#', len));
	}
}

static bool is_empty(const struct account *account, int bucket)
{
	for (enum stage stage = 0; stage < TOTAL; stage++)
		if (account->latency[stage].buckets[bucket])
			return false;
	return true;
}

/* Buckets share a line as far as they must to fit. */
static void draw_chart(const struct row *row, int line, int height)
{
	const struct account *account = row->account;
	int first = 0, end = NR_BUCKETS, step;

	put(line++, 0, A_BOLD, format("%s: %s", row_name(row), verdict(row)));
	while (first < end && is_empty(account, first))
		first++;
	while (first < end && is_empty(account, end - 1))
		end--;
	if (first == end)
		return;
	for (enum stage stage = 0; stage < TOTAL; stage++)
		put(line, LABEL_WIDTH + stage * ((COLS - LABEL_WIDTH) / TOTAL),
		    colour_of(stage) | A_BOLD, stage_names[stage]);
	step = howmany(end - first, height);
	for (; first < end; first += step)
		draw_bars(account, ++line, first, first + step);
}

static void draw(struct table *table, enum column sort)
{
	int lines = LINES;
	int bars = lines < MIN_CHART_SCREEN ? 0 : MIN(MAX_BAR_LINES, lines / 3);
	int height =
		lines - FIRST_ROW_LINE - (bars ? bars + CHART_HEAD_LINES : 0);
	size_t index;

	table_sort(table, sort);
	table_fit(table, COLS);
	index = chosen_index(table);
	height = MIN(MAX(height, 1), (int)table->count);
	erase();
	draw_heading(table, sort);
	draw_rows(table, index, height);
	if (table->count)
		put(WAITS_LINE, 0, colour_of(QUEUE),
		    row_waits(&table->rows[index]) ?: "");
	if (!table->count)
		put(FIRST_ROW_LINE, 0, A_NORMAL,
		    table->seconds ? "none logged in" : "measuring...");
	else if (bars)
		draw_chart(&table->rows[index], FIRST_ROW_LINE + height + 1,
			   bars);
	refresh();
}

static void move_choice(const struct table *table, int step)
{
	size_t index = chosen_index(table) + step;

	if (index >= table->count)
		return;
	free(chosen);
	chosen = must(strdup(row_name(&table->rows[index])));
}

/* Shows @table for @seconds, and obeys the keys. Returns false to quit. */
bool screen_show(struct table *table, enum column *sort, double seconds)
{
	double end = seconds_now() + seconds;
	struct arena_block *mark = arena_mark();
	int key;

	do {
		draw(table, *sort);
		timeout(MAX(1 + 1000 * (end - seconds_now()), 0));
		key = getch();
		if (key == KEY_UP || key == KEY_DOWN)
			move_choice(table, key == KEY_UP ? -1 : 1);
		else if (key == KEY_LEFT || key == '<')
			*sort = (*sort + NR_COLUMNS - 1) % NR_COLUMNS;
		else if (key == KEY_RIGHT || key == '>')
			*sort = (*sort + 1) % NR_COLUMNS;
		arena_release_to(mark);
		/* A terminal that has hung up would make this loop spin. */
		if (key == 'q' || !isatty(STDIN_FILENO))
			return false;
	} while (seconds_now() < end);
	return true;
}

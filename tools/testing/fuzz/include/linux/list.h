/* SPDX-License-Identifier: GPL-2.0-only */
/* What receive_queue.c uses. For checkpatch, no macro evaluates an argument twice. */
#ifndef FUZZ_LINUX_LIST_H
#define FUZZ_LINUX_LIST_H

#include <linux/types.h>

struct list_head {
	struct list_head *next, *prev;
};

static inline struct list_head list_empty_at(struct list_head *head)
{
	return (struct list_head){ head, head };
}

static inline bool list_is_head(const struct list_head *node, const struct list_head *head)
{
	return node == head;
}

static inline bool list_is_last(const struct list_head *node, const struct list_head *head)
{
	return node->next == head;
}

static inline void list_link(struct list_head *prev, struct list_head *next)
{
	prev->next = next;
	next->prev = prev;
}

static inline void list_add(struct list_head *node, struct list_head *head)
{
	list_link(node, head->next);
	list_link(head, node);
}

static inline void list_del(struct list_head *node)
{
	list_link(node->prev, node->next);
	*node = (struct list_head){};
}

static inline void list_move_tail(struct list_head *node, struct list_head *head)
{
	list_del(node);
	list_add(node, head->prev);
}

static inline void list_splice_init(struct list_head *list, struct list_head *head)
{
	while (list->prev != list)
		list_move_tail(list->prev, head->next);
}

static inline void *list_owner(struct list_head *node, size_t offset)
{
	return (void *)node - offset;
}

static inline void *list_first_or_null(struct list_head *head, size_t offset)
{
	return head->next == head ? NULL : list_owner(head->next, offset);
}

#define LIST_HEAD_INIT(name) list_empty_at(&(name))

#define list_first_entry_or_null(head, type, member) \
	((type *)list_first_or_null(head, offsetof(type, member)))

#define list_point(pos, node, member) ((pos) = list_owner(node, offsetof(typeof(pos[0]), member)))

#define list_for_each_entry_reverse(pos, head, member)        \
	for (struct list_head *end = (head), *at = end->prev; \
	     list_point(pos, at, member), at != end; at = at->prev)

#define list_for_each_entry_safe(pos, unused, head, member)                      \
	for (struct list_head *end = (head), *at = end->next, *after = at->next; \
	     (void)(unused), list_point(pos, at, member), at != end; at = after, after = at->next)

#endif

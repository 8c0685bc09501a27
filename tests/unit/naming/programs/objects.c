// Ways in which C reaches a field. See expect_marked_names for the marks.
#include <pthread.h>
#include <stddef.h>

#define APART __attribute__((noinline))
#define BUMP(place) __atomic_fetch_add(&(place), 1, __ATOMIC_RELAXED)

struct Stats {
  long requests;
  int errors;
  short retries;
  char state;
};

typedef struct {
  long first;
  long second;
} Pair;

struct Link {
  struct Link* next;
};

struct Job {
  long runs;
  struct Link link;
  struct Job* next;
};

struct Server {
  long id;
  struct Stats own;
  struct Stats* shared;
  struct Stats* each;
  long* counts;
  pthread_mutex_t lock;
  pthread_rwlock_t table_lock;
  Pair grid[3][4];
  volatile unsigned ready : 1, done : 1;
  union {
    long whole;
    short part;
  };
};

struct Packet {
  long length;
  int words[];
};

struct Header {
  long kind;
};

struct Server* current;
struct Stats* table[4];
struct Server origin;
int matrix[4][5];

APART void direct(struct Stats* stats, Pair* pair) {
  BUMP(stats->requests);  //= Stats.requests
  BUMP(stats->errors);    //= Stats.errors
  BUMP(stats->retries);   //= Stats.retries
  BUMP(stats->state);     //= Stats.state
  BUMP(pair->second);     //= Pair.second
}

APART void nested(struct Server* server, size_t row, int column) {
  BUMP(server->own.errors);               //= Server.own.errors
  BUMP(server->grid[2][1].second);        //= Server.grid[2][1].second
  BUMP(server->grid[row][column].first);  //= Server.grid[][].first
  BUMP(server->part);                     //= Server.part
  server->done = 1;                       //= Server.ready|done
}

APART void chained(struct Server* server, int index) {
  BUMP(server->shared->errors);       //= Stats.errors
  BUMP(server->each[index].retries);  //= Stats.retries
  BUMP(server->counts[index]);        //= Server.counts[]
}

APART void from_globals(int index) {
  BUMP(current->shared->requests);  //= Stats.requests
  BUMP(table[index]->errors);       //= Stats.errors
}

APART struct Stats* find(int index) {
  return table[index];
}

APART void from_result(int index) {
  BUMP(find(index)->retries);  //= Stats.retries
}

APART void loops(struct Server* server, int count, struct Job* job) {
  for (int i = 0; i < count; i++) {
    BUMP(server->each[i].errors);  //= Stats.errors
  }
  for (; job; job = job->next) {
    BUMP(job->runs);  //= Job.runs
  }
}

APART void open_ended(struct Packet* packet, size_t index) {
  BUMP(packet->words[index]);      //= Packet.words[]
  BUMP(packet->words[index - 1]);  //= Packet.words[]
}

APART void by_kind(void* object, int kind) {
  switch (kind) {
    case 0: {
      struct Stats* stats = object;
      BUMP(stats->errors);  //= Stats.errors
      break;
    }
    case 1: {
      Pair* pair = object;
      BUMP(pair->second);  //= Pair.second
      break;
    }
    case 2: {
      struct Job* job = object;
      BUMP(job->runs);  //= Job.runs
      break;
    }
    case 3: {
      struct Packet* packet = object;
      BUMP(packet->words[1]);  //= Packet.words[1]
      break;
    }
    case 4: {
      struct Server* server = object;
      BUMP(server->own.state);  //= Server.own.state
      break;
    }
    default:
      break;
  }
}

// Neither the bytes before an object nor those after it are its fields.
APART void outside(struct Link* link, struct Header* header, size_t index) {
  BUMP(((struct Job*)((char*)link - offsetof(struct Job, link)))->runs);  //= - | Job.runs
  BUMP(((Pair*)(header + 1))->first);                                     //= -
  BUMP(((long*)(header + 1))[index]);                                     //= -
}

APART void either(struct Stats* stats, Pair* pair, int which) {
  BUMP(*(which ? &stats->requests : &pair->second));  //= - | Pair.second
}

APART void bump(long* counter) {
  BUMP(*counter);
}

APART void through_calls(struct Server* server) {
  bump(&server->own.requests);                 //~ Server.own.requests
  pthread_mutex_lock(&server->lock);           //~ Server.lock | pthread_mutex_t
  pthread_mutex_unlock(&server->lock);         //~ Server.lock | pthread_mutex_t
  pthread_rwlock_rdlock(&server->table_lock);  //~ Server.table_lock | pthread_rwlock_t
  __asm__ volatile("");
}

pthread_mutex_t* bucket_locks;

APART void in_table_of_locks(unsigned index) {
  pthread_mutex_lock(&bucket_locks[index]);  //~ bucket_locks[] | pthread_mutex_t
  __asm__ volatile("");
}

// It has no types for the memory, so that the names come from the functions above.
void run(char* memory, void (*start)(void)) {
  char* const stats = memory + 4096;
  char* const jobs = memory + 8192;
  char* const spare = memory + 12288;
  current = (void*)memory;
  current->shared = current->each = table[1] = (void*)stats;
  current->counts = (void*)spare;
  ((struct Job*)jobs)->next = (void*)(jobs + 64);
  bucket_locks = (void*)(spare + 2048);
  start();
  direct((void*)stats, (void*)spare);
  nested(current, 1, 2);
  chained(current, 1);
  from_globals(1);
  from_result(1);
  loops(current, 3, (void*)jobs);
  open_ended((void*)spare, 2);
  for (int kind = 0; kind < 5; kind++) by_kind(spare, kind);
  outside((void*)(jobs + 8), (void*)spare, 2);
  either((void*)stats, (void*)spare, 0);
  through_calls(current);
  in_table_of_locks(3);
}

// The program's side of the stand-in HIP runtime. It sends each call to opusgen over a pair of pipes, and does as it is
// told until the result comes. channel.py is the other side.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

namespace {

using word = uint64_t;

// Passed as any struct of integers of this size is.
template <int Count> struct words {
    word values[Count];
};

enum class request : word { finish, read, write, flip, map, unmap, call, print, locate, stop };

[[noreturn]] void stop(const char* reason) {
    fflush(nullptr);
    fputs(reason, stderr);
    _exit(1);
}

const char* meeting_folder() {
    const char* folder = getenv("OPUSGEN_RUNTIME");
    if (!folder) stop("This program is linked against opusgen's stand-in for HIP. Run it with `opusgen exec`.\n");
    return folder;
}

// Linux does the copying, so a bad pointer gives false and no crash. A spare buffer then keeps both sides in step.
template <typename Transfer> bool transfer_all(Transfer transfer, int pipe, const void* data, size_t size) {
    static char spare[4096];
    bool valid = true;
    for (size_t done = 0; done < size;) {
        const size_t left = size - done;
        const ssize_t moved = valid ? transfer(pipe, (char*)data + done, left)
                                    : transfer(pipe, spare, left < sizeof spare ? left : sizeof spare);
        if (moved > 0) done += moved;
        else if (moved < 0 && errno == EFAULT) valid = false;
        else if (moved == 0 || errno != EINTR) stop("opusgen exec has ended before this program.\n");
    }
    return valid;
}

// Each thread has its own, so that HIP's state for a thread is that of a channel.
struct channel {
    pid_t owner;
    int incoming, outgoing;

    bool send(const void* data, size_t size) const { return transfer_all(write, outgoing, data, size); }
    void send(word value) const { send(&value, sizeof value); }
    bool receive(void* data, size_t size) const { return transfer_all(read, incoming, data, size); }
};

pthread_key_t channel_key;
word lineage;  // a forked child keeps it, and so finds the kernels that its parent registered

void hang_up(void* line) {
    close(static_cast<channel*>(line)->incoming);
    close(static_cast<channel*>(line)->outgoing);
    free(line);
}

__attribute__((constructor)) void start() {
    pthread_key_create(&channel_key, hang_up);
    if (getrandom(&lineage, sizeof lineage, 0) < 0) stop("The stand-in for HIP found no random number.\n");
}

int open_pipe(const char* name, const char* suffix, int mode) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s%s", meeting_folder(), name, suffix);
    mkfifo(path, 0600);
    const int pipe = open(path, mode | O_CLOEXEC);
    if (pipe < 0) stop("opusgen exec has ended before this program.\n");
    return pipe;
}

const channel& this_channel() {
    auto* line = static_cast<channel*>(pthread_getspecific(channel_key));
    if (line && line->owner == getpid()) return *line;
    if (line) hang_up(line);

    char name[64];
    snprintf(name, sizeof name, "%lu-%d-%d", lineage, getpid(), gettid());
    const int door = open_pipe("door", "", O_WRONLY | O_NONBLOCK);
    dprintf(door, "%s\n", name);
    close(door);
    line = static_cast<channel*>(malloc(sizeof(channel)));
    *line = {getpid(), open_pipe(name, ".requests", O_RDONLY), open_pipe(name, ".calls", O_WRONLY)};
    pthread_setspecific(channel_key, line);
    return *line;
}

// Touches only the bytes that change, since other threads may be using their neighbours.
void flip_bits(const channel& line, char* memory, size_t size) {
    for (char bits[4096]; size;) {
        const size_t count = size < sizeof bits ? size : sizeof bits;
        line.receive(bits, count);
        for (size_t i = 0; i < count; ++i)
            if (bits[i]) memory[i] ^= bits[i];
        memory += count;
        size -= count;
    }
}

void print(const channel& line, size_t size, FILE* stream) {
    char* text = static_cast<char*>(malloc(size));
    line.receive(text, size);
    fwrite(text, 1, size, stream);
    fflush(stream);
    free(text);
}

// Sends the address as its file counts it, and that file's name. No address stands for this library.
void locate(const channel& line, const void* address) {
    Dl_info symbol;
    link_map* file = nullptr;
    dladdr1(address ? address : &lineage, &symbol, reinterpret_cast<void**>(&file), RTLD_DL_LINKMAP);
    line.send(file ? word(address) - file->l_addr : 0);
    line.send(file ? word(file->l_name) : 0);
}

word obey(const channel& line) {
    constexpr int anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
    for (;;) {
        struct {
            request kind;
            char* address;
            word values[3];
        } order;
        line.receive(&order, sizeof order);
        const auto [size, second, third] = order.values;
        bool valid = true;
        switch (order.kind) {
            case request::finish:
                return word(order.address);
            case request::read:
                valid = line.send(order.address, size);
                break;
            case request::write:
                valid = line.receive(order.address, size);
                break;
            case request::flip:
                flip_bits(line, order.address, size);
                break;
            case request::map:
                line.send(word(mmap(nullptr, size, PROT_READ | PROT_WRITE, anonymous, -1, 0)));
                break;
            // The addresses stay taken, so that a later use of them cannot pass.
            case request::unmap:
                mmap(order.address, size, PROT_NONE, anonymous | MAP_FIXED, -1, 0);
                break;
            case request::call:
                reinterpret_cast<void (*)(word, word, word)>(order.address)(size, second, third);
                break;
            case request::print:
                print(line, size, second == STDOUT_FILENO ? stdout : stderr);
                break;
            case request::locate:
                locate(line, order.address);
                break;
            case request::stop:
                stop("");
        }
        line.send(!valid);
    }
}

template <typename... Arguments> [[gnu::noinline]] word forward(word call, const void* site, Arguments... arguments) {
    word message[2 + (0 + ... + sizeof arguments) / sizeof(word)] = {call, word(site)};
    [[maybe_unused]] word* next = message + 2;
    ((memcpy(next, &arguments, sizeof arguments), next += sizeof arguments / sizeof(word)), ...);
    const int programs_errno = errno;
    const channel& line = this_channel();
    line.send(message, sizeof message);
    const word result = obey(line);
    errno = programs_errno;
    return result;
}

}  // namespace

// The loader asks these two, through LD_AUDIT, about each path that it is about to try. So this library is loaded
// whichever version of HIP a program asks for, and wherever it looks.
extern "C" unsigned la_version(unsigned) { return 1; }

extern "C" char* la_objsearch(const char* path, uintptr_t*, unsigned) {
    static char stand_in[PATH_MAX];
    if (!strstr(path, "/libamdhip64.so")) return const_cast<char*>(path);
    snprintf(stand_in, sizeof stand_in, "%s/libamdhip64.so", meeting_folder());
    return stand_in;
}
